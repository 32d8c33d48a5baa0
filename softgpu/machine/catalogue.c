#include "catalogue.h"

#include <cpuid.h>

#include "scalar/tables.h"
#include "vector/tables.h"

static bool has_all(u32 bits, u32 wanted) { return (bits & wanted) == wanted; }

// 256 for x86-64-v3 and 512 for x86-64-v4, provided that the system saves those registers.
static unsigned host_vector_bits(void) {
    u32 eax, ebx, ecx, edx, saved_state;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) ||
        !has_all(ecx, bit_OSXSAVE | bit_FMA | bit_F16C | bit_MOVBE))
        return 128;
    __asm__("xgetbv" : "=a"(saved_state), "=d"(edx) : "c"(0));
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has_all(ebx, bit_AVX2 | bit_BMI | bit_BMI2) ||
        !has_all(saved_state, 0x06))
        return 128;
    u32 avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL;
    return has_all(ebx, avx512) && has_all(saved_state, 0xe0) ? 512 : 256;
}

void index_operations(unsigned widest_vector_bits) {
    unsigned bits = MIN(widest_vector_bits, host_vector_bits());
    const struct operation *const *tables = bits >= 512   ? vector_operations_512
                                            : bits >= 256 ? vector_operations_256
                                                          : vector_operations_128;
    for (; *tables; tables++)
        add_operations(*tables);
    add_operations(scalar_operations);
    add_operations(control_operations);
    add_operations(scalar_memory_operations);
}
