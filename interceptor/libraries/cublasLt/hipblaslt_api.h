// The part of hipBLASLt that we call. tests/libraries/test_amd_libraries.py compares it with AMD's headers.
// Its data types and epilogues have CUDA's numbers, and its operations rocBLAS's.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    AMD_LT_COMPUTE_32F = 2,
    AMD_LT_NOT_SUPPORTED = 7,
    // Of a layout.
    AMD_LT_BATCHES = 0,
    AMD_LT_BATCH_STEP = 1,
    // Of a product.
    AMD_LT_A_OPERATION = 0,
    AMD_LT_B_OPERATION = 1,
    AMD_LT_EPILOGUE = 2,
    AMD_LT_BIAS = 3,
    AMD_LT_BIAS_TYPE = 4,
    AMD_LT_AUXILIARY = 10,
    AMD_LT_AUXILIARY_LEADING = 11,
    AMD_LT_AUXILIARY_BATCH_STEP = 12,
    // Of a preference.
    AMD_LT_WORKSPACE_BYTES = 1,
};

struct amd_lt_heuristic {
    uint64_t algorithm[3];
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
};

#define AMD_LT_SETTER (void *descriptor, int attribute, const void *value, size_t bytes)
#define AMD_LT_MATRIX const void *, void *

#define HIPBLASLT_FUNCTIONS(X)                                                                               \
    X(Create, (void **handle))                                                                               \
    X(Destroy, (void *handle))                                                                               \
    X(MatrixLayoutCreate, (void **layout, int type, uint64_t rows, uint64_t columns, int64_t leading))       \
    X(MatrixLayoutSetAttribute, AMD_LT_SETTER)                                                               \
    X(MatrixLayoutDestroy, (void *layout))                                                                   \
    X(MatmulDescCreate, (void **matmul, int compute_type, int scale_type))                                   \
    X(MatmulDescSetAttribute, AMD_LT_SETTER)                                                                 \
    X(MatmulDescDestroy, (void *matmul))                                                                     \
    X(MatmulPreferenceCreate, (void **preference))                                                           \
    X(MatmulPreferenceSetAttribute, AMD_LT_SETTER)                                                           \
    X(MatmulPreferenceDestroy, (void *preference))                                                           \
    X(MatmulAlgoGetHeuristic, (void *handle, void *matmul, void *a, void *b, void *c, void *d,               \
                               void *preference, int wanted, struct amd_lt_heuristic *results, int *found))  \
    X(Matmul, (void *handle, void *matmul, const void *alpha, AMD_LT_MATRIX, AMD_LT_MATRIX,                  \
               const void *beta, AMD_LT_MATRIX, AMD_LT_MATRIX, const void *algorithm, void *workspace,       \
               size_t workspace_bytes, void *stream))
