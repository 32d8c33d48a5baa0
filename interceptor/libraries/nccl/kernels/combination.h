// What NCCL passes to its kernel. Both the host's C and the kernel's C++ read this.
#pragma once

#include <stdint.h>

// ncclDataType_t and ncclRedOp_t.
enum element { I8, U8, I32, U32, I64, U64, F16, F32, F64, BF16, E4M3, E5M2, ELEMENTS };
enum reduction { SUM, PRODUCT, MAXIMUM, MINIMUM, AVERAGE, REDUCTIONS };

// What PreMulSum multiplies a rank's own values by.
struct factor {
    bool is_given;
    const void *on_device;  // If it is null, `bits` holds the value.
    uint64_t bits;
};

// Reduces `parts` arrays, which start `stride` bytes apart, to one.
struct combination {
    const char *in;
    char *out;
    int64_t stride, count;
    int parts, size;
    enum element element;
    enum reduction reduction;
    struct factor factor;
};
