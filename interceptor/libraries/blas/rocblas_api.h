// The part of rocBLAS that we call. tests/libraries/test_amd_libraries.py compares it with AMD's headers.
#pragma once

#include <stdint.h>

enum {
    ROCBLAS_PERFORMANCE_DEGRADED = 7,
    ROCBLAS_NONE = 111,
    ROCBLAS_TRANSPOSE = 112,
    ROCBLAS_CONJUGATE_TRANSPOSE = 113,
    ROCBLAS_F16 = 150,
    ROCBLAS_F32 = 151,
    ROCBLAS_F64 = 152,
    ROCBLAS_C32 = 154,
    ROCBLAS_C64 = 155,
    ROCBLAS_I8 = 160,
    ROCBLAS_I32 = 162,
    ROCBLAS_BF16 = 168,
    ROCBLAS_HOST_POINTERS = 0,
    ROCBLAS_DEVICE_POINTERS = 1,
    ROCBLAS_NO_ATOMICS = 0,
    ROCBLAS_STANDARD_ALGORITHM = 0,
};

#define ROCBLAS_MATRIX const void *, int, int
#define ROCBLAS_STRIDED ROCBLAS_MATRIX, int64_t
#define ROCBLAS_GEMM(operand)                                                                                \
    (void *handle, int a_operation, int b_operation, int m, int n, int k, const void *alpha, operand,        \
     operand, const void *beta, operand, operand, int batches, int compute_type, int algorithm,              \
     int solution, unsigned flags)

#define ROCBLAS_FUNCTIONS(X)                                                                                 \
    X(create_handle, (void **handle))                                                                        \
    X(destroy_handle, (void *handle))                                                                        \
    X(set_stream, (void *handle, void *stream))                                                              \
    X(set_pointer_mode, (void *handle, int mode))                                                            \
    X(set_atomics_mode, (void *handle, int mode))                                                            \
    X(gemm_batched_ex, ROCBLAS_GEMM(ROCBLAS_MATRIX))                                                         \
    X(gemm_strided_batched_ex, ROCBLAS_GEMM(ROCBLAS_STRIDED))
