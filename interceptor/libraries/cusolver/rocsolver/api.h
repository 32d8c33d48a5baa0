// The part of rocSOLVER that we call. tests/libraries/test_amd_libraries.py compares it with AMD's headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

// They are rocBLAS's.
enum {
    ROCSOLVER_PERFORMANCE_DEGRADED = 7,
    ROCSOLVER_SIZE_INCREASED = 9,
    ROCSOLVER_SIZE_UNCHANGED = 10,
    ROCSOLVER_NO_ATOMICS = 0,
    ROCSOLVER_NONE = 111,
    ROCSOLVER_TRANSPOSE = 112,
    ROCSOLVER_CONJUGATE_TRANSPOSE = 113,
    ROCSOLVER_UPPER = 121,
    ROCSOLVER_LOWER = 122,
    ROCSOLVER_NON_UNIT = 131,
    ROCSOLVER_UNIT = 132,
    ROCSOLVER_LEFT = 141,
    ROCSOLVER_RIGHT = 142,
    ROCSOLVER_ALL_VECTORS = 191,
    ROCSOLVER_SINGULAR_VECTORS = 192,
    ROCSOLVER_NO_SINGULAR_VECTORS = 194,
    ROCSOLVER_IN_PLACE = 202,
    ROCSOLVER_EIGENVECTORS = 211,
    ROCSOLVER_NO_EIGENVECTORS = 213,
};

#define ROCSOLVER_HANDLE_FUNCTIONS(X)                                                                        \
    X(create_handle, (void **handle))                                                                        \
    X(destroy_handle, (void *handle))                                                                        \
    X(set_stream, (void *handle, void *stream))                                                              \
    X(set_atomics_mode, (void *handle, int mode))                                                            \
    X(start_device_memory_size_query, (void *handle))                                                        \
    X(stop_device_memory_size_query, (void *handle, size_t *bytes))

#define ROCSOLVER_MATRIX void *, int
#define ROCSOLVER_MATRICES ROCSOLVER_MATRIX, int64_t
#define ROCSOLVER_VECTORS void *, int64_t

// Each with its name for real types and for complex ones, after the letter of the type.
#define ROCSOLVER_ROUTINES(X)                                                                                \
    X(getrf_64, getrf_64, (void *, int64_t m, int64_t n, void *, int64_t, int64_t *pivots, int64_t *info))   \
    X(getrf_npvt, getrf_npvt, (void *, int m, int n, ROCSOLVER_MATRIX, int *info))                           \
    X(getrs, getrs, (void *, int trans, int n, int nrhs, ROCSOLVER_MATRIX, int *pivots, ROCSOLVER_MATRIX))   \
    X(potrf, potrf, (void *, int uplo, int n, ROCSOLVER_MATRIX, int *info))                                  \
    X(potrf_batched, potrf_batched, (void *, int uplo, int n, ROCSOLVER_MATRIX, int *info, int batches))     \
    X(potrs, potrs, (void *, int uplo, int n, int nrhs, ROCSOLVER_MATRIX, ROCSOLVER_MATRIX))                 \
    X(potrs_batched, potrs_batched,                                                                          \
      (void *, int uplo, int n, int nrhs, ROCSOLVER_MATRIX, ROCSOLVER_MATRIX, int batches))                  \
    X(potri, potri, (void *, int uplo, int n, ROCSOLVER_MATRIX, int *info))                                  \
    X(trtri, trtri, (void *, int uplo, int diag, int n, ROCSOLVER_MATRIX, int *info))                        \
    X(geqrf, geqrf, (void *, int m, int n, ROCSOLVER_MATRIX, void *tau))                                     \
    X(orgqr, ungqr, (void *, int m, int n, int k, ROCSOLVER_MATRIX, void *tau))                              \
    X(ormqr, unmqr,                                                                                          \
      (void *, int side, int trans, int m, int n, int k, ROCSOLVER_MATRIX, void *tau, ROCSOLVER_MATRIX))     \
    X(syevd_strided_batched, heevd_strided_batched,                                                          \
      (void *, int vectors, int uplo, int n, ROCSOLVER_MATRICES, ROCSOLVER_VECTORS, ROCSOLVER_VECTORS,       \
       int *info, int batches))                                                                              \
    X(gesvd_strided_batched, gesvd_strided_batched,                                                          \
      (void *, int left, int right, int m, int n, ROCSOLVER_MATRICES, ROCSOLVER_VECTORS, ROCSOLVER_MATRICES, \
       ROCSOLVER_MATRICES, ROCSOLVER_VECTORS, int mode, int *info, int batches))
