// CUDA's cudaDataType, for the host's C and the kernels' C++.
#pragma once

#include <stdint.h>

enum data_type {
    R_32F = 0,
    R_64F = 1,
    R_16F = 2,
    R_8I = 3,
    C_32F = 4,
    C_64F = 5,
    C_16F = 6,
    C_8I = 7,
    R_32I = 10,
    R_16BF = 14,
    C_16BF = 15,
    R_64I = 24,
};
