// cuBLAS's routines, each written once for every type and for both widths of integer.
#pragma once

#include "../base/handle.h"
#include "../base/scratch.h"
#include "../blas/product.h"
#include "types.h"

enum { FILL_LOWER, FILL_UPPER };
enum { SIDE_LEFT, SIDE_RIGHT };
enum { DIAGONAL_UNIT = 1 };

struct cublasContext {
    struct handle base;
    int pointer_mode, math_mode, atomics_mode, multiprocessor_target;
    // Pinned memory for the reductions whose result the host waits for.
    pthread_mutex_t lock;
    void *results;
};

// Checks the handle, and gives this thread a context if it has none.
int handle_use(cublasHandle_t handle);

#define HANDLE_SCRATCH(name, handle)                                                                         \
    SCOPED_SCRATCH(name, .stream = handle->base.stream, .workspace = handle->base.workspace,                 \
                   .workspace_bytes = handle->base.workspace_bytes)

static inline struct scalar scalar_of(cublasHandle_t handle, const void *pointer, int type) {
    return scalar_at(pointer, type, handle->pointer_mode);
}

// A matrix as the program describes it. Without a band or packing, `leading` is checked against its rows.
struct operand {
    int type;
    const void *base;
    int64_t leading, batch_step;
    bool is_pointer_array;
};

// The same, with an increment in place of the leading dimension.
typedef struct operand vector;

static inline struct matrix matrix_of(struct operand operand) {
    struct matrix matrix = dense(operand.type, operand.base, operand.leading);
    matrix.batch_step = operand.batch_step, matrix.is_pointer_array = operand.is_pointer_array;
    return matrix;
}

// Every column of the view is the vector. A negative increment starts from the far end.
static inline struct matrix column_of(vector x, int64_t n) {
    struct matrix column = matrix_of(x);
    column.row_step = x.leading, column.column_step = 0;
    column.offset = x.leading < 0 ? (1 - n) * x.leading : 0;
    return column;
}

enum storage { FULL, BANDED, PACKED };

// A square matrix of which one triangle is stored: triangular, unless it has a symmetry.
struct triangle {
    struct operand operand;
    int fill, symmetry, diagonal, storage;
    int64_t bands;
};

int matrix_of_triangle(struct triangle triangle, int64_t n, struct matrix *matrix);
int copy_matrix(cublasHandle_t handle, int64_t m, int64_t n, struct matrix from, struct matrix to);
// c = alpha a b, or alpha b a, where c may be the same memory as b.
int multiply_triangle(cublasHandle_t handle, int side, struct matrix a, struct matrix b, struct matrix c,
                      int64_t m, int64_t n, struct scalar alpha);
int solve(cublasHandle_t handle, struct solution solution);

// Level 1

int scal(cublasHandle_t handle, int64_t n, const void *alpha, int alpha_type, vector x);
int axpy(cublasHandle_t handle, int64_t n, const void *alpha, int alpha_type, vector x, vector y);
int copy(cublasHandle_t handle, int64_t n, vector x, vector y);
int swap(cublasHandle_t handle, int64_t n, vector x, vector y);
int rot(cublasHandle_t handle, int64_t n, vector x, vector y, const void *c, const void *s, int sine_type);
int rotm(cublasHandle_t handle, int64_t n, vector x, vector y, const void *parameters, int type);
int rotg(cublasHandle_t handle, int type, void *a, void *b, void *c, void *s);
int rotmg(cublasHandle_t handle, int type, void *d1, void *d2, void *x1, const void *y1, void *parameters);
int dot(cublasHandle_t handle, int64_t n, vector x, bool conjugate, vector y, void *result, int result_type);
int reduce(cublasHandle_t handle, int kind, int64_t n, vector x, void *result, int result_type);

// Level 2

int gemv(cublasHandle_t handle, int operation, int64_t m, int64_t n, const void *alpha, struct operand a,
         vector x, const void *beta, vector y, int64_t batches);
int gbmv(cublasHandle_t handle, int operation, int64_t m, int64_t n, int64_t below, int64_t above,
         const void *alpha, struct operand a, vector x, const void *beta, vector y);
int symv(cublasHandle_t handle, int64_t n, const void *alpha, struct triangle a, vector x, const void *beta,
         vector y);
int trmv(cublasHandle_t handle, int operation, int64_t n, struct triangle a, vector x);
int trsv(cublasHandle_t handle, int operation, int64_t n, struct triangle a, vector x);
int ger(cublasHandle_t handle, int64_t m, int64_t n, const void *alpha, vector x, vector y, bool conjugate,
        struct operand a);
int syr(cublasHandle_t handle, int64_t n, const void *alpha, vector x, struct triangle a);
int syr2(cublasHandle_t handle, int64_t n, const void *alpha, vector x, vector y, struct triangle a);

// Level 3, and extensions

int gemm(cublasHandle_t handle, int a_operation, int b_operation, int64_t m, int64_t n, int64_t k,
         const void *alpha, struct operand a, struct operand b, const void *beta, struct operand c,
         int64_t batches, int compute_type);
// An array of integers of either width.
struct integers {
    const void *values;
    size_t size;
};
struct group {
    int type;
    void *const *pointers;
    struct integers leading;
};
int grouped_gemm(cublasHandle_t handle, const int *a_operations, const int *b_operations, struct integers m,
                 struct integers n, struct integers k, const void *alphas, struct group a, struct group b,
                 const void *betas, struct group c, int64_t groups, struct integers batches,
                 int compute_type);
int symm(cublasHandle_t handle, int side, int64_t m, int64_t n, const void *alpha, struct triangle a,
         struct operand b, const void *beta, struct operand c);
enum rank_update { RANK_K, RANK_K_OF_TWO, RANK_2K };
int syrk(cublasHandle_t handle, int kind, int operation, int64_t n, int64_t k, const void *alpha,
         struct operand a, struct operand b, const void *beta, struct triangle c);
int trmm(cublasHandle_t handle, int side, int operation, int64_t m, int64_t n, const void *alpha,
         struct triangle a, struct operand b, struct operand c);
int trsm(cublasHandle_t handle, int side, int operation, int64_t m, int64_t n, const void *alpha,
         struct triangle a, struct operand b, int64_t batches);
int geam(cublasHandle_t handle, int a_operation, int b_operation, int64_t m, int64_t n, const void *alpha,
         struct operand a, const void *beta, struct operand b, struct operand c);
int dgmm(cublasHandle_t handle, int side, int64_t m, int64_t n, struct operand a, vector x, struct operand c);
int copy_triangle(cublasHandle_t handle, int64_t n, struct triangle from, struct triangle to);

// Factorisations of batches. `infos` is on the device, and `info` on the host. Null pivots mean no pivoting.

int getrf(cublasHandle_t handle, int n, struct operand a, int *pivots, int *infos, int batches);
int getrs(cublasHandle_t handle, int operation, int n, int right_sides, struct operand a, const int *pivots,
          struct operand b, int *info, int batches);
int getri(cublasHandle_t handle, int n, struct operand a, const int *pivots, struct operand inverse,
          int *infos, int batches);
int matinv(cublasHandle_t handle, int n, struct operand a, struct operand inverse, int *infos, int batches);
int geqrf(cublasHandle_t handle, int m, int n, struct operand a, struct operand tau, int *info, int batches);
int gels(cublasHandle_t handle, int operation, int m, int n, int right_sides, struct operand a,
         struct operand c, int *info, int *infos, int batches);

// Copies `rows` runs of `bytes` between the host and the device. Without `stream` it waits.
int transfer(int64_t rows, int64_t bytes, const void *from, int64_t from_pitch, void *to, int64_t to_pitch,
             const CUstream *stream);
