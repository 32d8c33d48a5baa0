// A factor such as alpha or beta, for the host's C and the kernels' C++.
#pragma once

#include "data_types.h"

enum { POINTER_MODE_HOST, POINTER_MODE_DEVICE };

// A value that the host has read already, or else one that is in device memory.
struct scalar {
    const void *pointer;
    double real, imaginary;
    int type;
    bool conjugate;
    bool per_row;  // The pointer leads to a value for each row of the result.
};

static inline struct scalar constant(int type, double value) {
    return (struct scalar){.real = value, .type = type};
}

// False for a value that only the device can read.
static inline bool is_zero(struct scalar scalar) {
    return !scalar.pointer && !scalar.real && !scalar.imaginary;
}

struct scalar scalar_at(const void *pointer, int type, int pointer_mode);
