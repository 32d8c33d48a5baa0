// The part of rocSPARSE that we call. tests/libraries/test_amd_libraries.py compares it with AMD's headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    ROCSPARSE_NONE = 111,
    ROCSPARSE_CONJUGATE_TRANSPOSE = 113,
    ROCSPARSE_F32 = 151,
    ROCSPARSE_F64 = 152,
    ROCSPARSE_C32 = 154,
    ROCSPARSE_C64 = 155,
    ROCSPARSE_NARROW_INDICES = 2,
    ROCSPARSE_WIDE_INDICES = 3,
    ROCSPARSE_BY_ROWS = 0,
    ROCSPARSE_BY_COLUMNS = 1,
    ROCSPARSE_HOST_POINTERS = 0,
    ROCSPARSE_DEVICE_POINTERS = 1,
    ROCSPARSE_SPMV_ROW_SPLIT = 3,
    ROCSPARSE_SPMM_ROW_SPLIT = 4,
    // The stages of both products.
    ROCSPARSE_BUFFER_SIZE = 1,
    ROCSPARSE_PREPROCESS = 2,
    ROCSPARSE_COMPUTE = 3,
};

#define ROCSPARSE_PRODUCT                                                                                    \
    const void *alpha, void *a, void *b, const void *beta, void *c, int type, int algorithm, int stage,      \
        size_t *bytes, void *buffer

#define ROCSPARSE_FUNCTIONS(X)                                                                               \
    X(create_handle, (void **handle))                                                                        \
    X(destroy_handle, (void *handle))                                                                        \
    X(set_stream, (void *handle, void *stream))                                                              \
    X(set_pointer_mode, (void *handle, int mode))                                                            \
    X(create_csr_descr, (void **a, int64_t m, int64_t n, int64_t entries, void *offsets, void *columns,      \
                         void *values, int offset_type, int column_type, int base, int type))                \
    X(csr_set_strided_batch, (void *a, int batches, int64_t offsets_step, int64_t entries_step))             \
    X(destroy_spmat_descr, (void *a))                                                                        \
    X(create_dnvec_descr, (void **x, int64_t size, void *values, int type))                                  \
    X(destroy_dnvec_descr, (void *x))                                                                        \
    X(create_dnmat_descr,                                                                                    \
      (void **b, int64_t m, int64_t n, int64_t leading, void *values, int type, int order))                  \
    X(dnmat_set_strided_batch, (void *b, int batches, int64_t step))                                         \
    X(destroy_dnmat_descr, (void *b))                                                                        \
    X(spmv, (void *handle, int operation, ROCSPARSE_PRODUCT))                                                \
    X(spmm, (void *handle, int a_operation, int b_operation, ROCSPARSE_PRODUCT))
