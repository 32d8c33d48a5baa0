// Work for the host in a stream's order: operands are copied out, LAPACK runs, and results are copied back.
#pragma once

#include "cusolver.h"
#include "lapack.h"

enum { MOST_OPERANDS = 6 };
enum access { UNUSED = 0, READ = 1, WRITTEN = 2, UPDATED = READ | WRITTEN };
enum contents { ELEMENTS, REALS, ANY_TYPE };

struct operand {
    struct array array;
    enum access access;
    int64_t rows, columns;
    enum contents contents;  // Its type, given that of the first operand.
    char triangle;
};

#define OPERAND(described, how, height, width, ...)                                                          \
    {.array = described, .access = how, .rows = height, .columns = width, __VA_ARGS__}
#define TRIANGLE(described, how, n, uplo) OPERAND(described, how, n, n, .triangle = letter_of_fill(uplo))

// What `compute` may return besides an `info` and NO_MEMORY. With each, what it should have written becomes
// NaN.
enum { NOT_CONVERGED = NO_MEMORY - 1, INVALID_PIVOTS = NO_MEMORY - 2 };

// A job whose operands have been checked.
struct offer {
    struct call call;
    CUstream stream;
    const struct job *job;
    int64_t batches;
    bool is_captured;
};

struct job {
    // Works on one member of the batch, with a matrix for each operand. One that is unused is empty.
    int64_t (*compute)(const struct job *job, const struct matrix *operands);
    struct operand operands[MOST_OPERANDS];
    // Optional: enqueues all of it for rocSOLVER. CUDA_ERROR_NOT_SUPPORTED leaves it to `compute`.
    CUresult (*forward)(const struct offer *offer);
    bool shares_info;          // The batch has one `info`.
    int64_t unconverged_info;  // What NOT_CONVERGED becomes.
    struct jacobi *jacobi;     // Keeps the problem, if its residual may be asked for.
    double (*measure)(const struct job *job, struct matrix a, struct matrix b);  // That residual, or NaN.

    // The rest is for `compute`, with LAPACK's letters.
    char uplo, trans, side, diag, left_vectors, right_vectors;
    bool gives_adjoint, reorders;
    int64_t k, itype, first, count;
    double lower, upper;
};

// Checks the operands, and enqueues the job, for rocSOLVER or else for the host. It waits only if an operand
// is on the host.
int submit(struct call call, struct job job, int64_t batches);

// The host measures a Jacobi routine's residual, so it needs the problem even if rocSOLVER solves it.
int keep_on_host(struct call call, struct job job);

// A syevjInfo_t or a gesvdjInfo_t. A program may destroy it while work that reports to it is in a stream.
struct jacobi {
    uint32_t mark;
    _Atomic int references;
    bool was_batched;
    // The last problem, under LAPACK's lock.
    struct job job;
    struct matrix a, b;
};

// parameters.c

bool is_jacobi(const struct jacobi *params);
void jacobi_release(struct jacobi *params);

// residual.c

void keep_problem(const struct job *job, struct matrix a, struct matrix b);
double last_residual(const struct jacobi *params);
// A new matrix in double precision. Its data are null if there is no memory, or if a factor's are.
struct matrix precise_product(struct matrix a, struct matrix b);
// The Frobenius norm of U' A V less the values on its diagonal. NaN if there is no memory.
double distance_from_diagonal(struct matrix u, struct matrix a, struct matrix v, struct matrix values);

static inline char letter_of_fill(int uplo) {
    return uplo == FILL_UPPER ? 'U' : 'L';
}

static inline char letter_of_operation(int trans, int type) {
    return trans == OP_N ? 'N' : trans == OP_C && is_complex(type) ? 'C' : 'T';
}
