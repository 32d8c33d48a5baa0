// One call of a routine of rocSOLVER's, as a graph keeps it.
#pragma once

#include "../../base/rocm.h"

enum solver_routine {
    LU,
    LU_WITHOUT_PIVOTS,
    LU_SOLVE,
    CHOLESKY,
    CHOLESKY_SOLVE,
    CHOLESKY_INVERSE,
    TRIANGULAR_INVERSE,
    QR,
    FORM_Q,
    APPLY_Q,
    EIGENPROBLEM,
    SINGULAR_VALUES,
};

// By columns. In a batch without pointers, each matrix starts where the one before it ends.
struct block {
    void *data;
    int leading;
    int64_t stride;
};

// The letters are LAPACK's.
struct solver_call {
    struct rocm_call call;
    enum solver_routine routine;
    int type, m, n, k, batches;
    char uplo, trans, side, diag, left_vectors, right_vectors;
    bool has_pointer_arrays;
    struct block a, b, u, vt;
    void *vector;  // The pivots, the factors of the reflections, or the values.
    void *spare;   // As large as the values.
    void *info;    // For LU, this and the pivots have 64 bits.
};

bool rocsolver_serves(CUstream stream);
// CUDA_ERROR_NOT_SUPPORTED if rocSOLVER refuses, which it does before it writes anything.
CUresult rocsolver_call(CUstream stream, struct solver_call call);
