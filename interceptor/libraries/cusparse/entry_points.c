// Defines the functions that entry_points.def lists. Each family gives a prototype, where `T` is the type of
// the values, and the call that does its work.
#include "sparse.h"

#define UNWRAP(...) __VA_ARGS__
#define ENTRY(name, parameters, call)                                                                        \
    EXPORT cusparseStatus_t name(cusparseHandle_t handle, UNWRAP parameters) {                               \
        ENTER();                                                                                             \
        return call;                                                                                         \
    }

// clang-format off

// The parameters of a sparse matrix, and the structures that parameters make.
#define ARRAYS(T, a) T *values##a, const int *offsets##a, const int *columns##a
#define CSR(T, a, descr, m, n, nnz)                                                                          \
    ((struct described){.view = csr(m, n, nnz, values##a, TYPE_OF(T), offsets##a, columns##a, 0),            \
                        .descriptor = descr})
#define BSR(T, m, n)                                                                                         \
    ((struct described){.view = in_blocks(CSR(T, A, descrA, m, n, nnz).view, block, block),                  \
                        .descriptor = descrA, .direction = direction})
#define IN_BLOCKS(count) ((int64_t)(count) * block)
#define VECTOR(T, x, size) dense_vector(size, x, TYPE_OF(T))
#define MATRIX(T, x, m, n, leading) by_columns(m, n, leading, x, TYPE_OF(T))
// What is stored of a matrix that is m by n after its operation.
#define OPERAND(T, x, op, m, n, leading) (op ? MATRIX(T, x, n, m, leading) : MATRIX(T, x, m, n, leading))
// The older functions are not told the size of their vectors.
#define SPARSE_X(T) sparse_vector(INT32_MAX, nnz, narrow(indices, base), x, TYPE_OF(T))
#define DENSE_Y(T) VECTOR(T, y, INT32_MAX)
#define REAL_PART(T, number)                                                                                 \
    (facts_of(TYPE_OF(T)).real == R_32F ? FIRST(float, T, number) : FIRST(double, T, number))
#define FIRST(Real, T, number) ((union { T whole; Real first; }){.whole = number}.first)

// Vectors

#define AXPYI(name, T)                                                                                       \
    ENTRY(name, (int nnz, const T *alpha, const T *x, const int *indices, T *y, cusparseIndexBase_t base),   \
          axpby(handle, alpha, SPARSE_X(T), NULL, DENSE_Y(T)))

#define GTHR(name, T)                                                                                        \
    ENTRY(name, (int nnz, const T *y, T *x, const int *indices, cusparseIndexBase_t base),                   \
          gather(handle, SPARSE_X(T), DENSE_Y(T)))

#define SCTR(name, T)                                                                                        \
    ENTRY(name, (int nnz, const T *x, const int *indices, T *y, cusparseIndexBase_t base),                   \
          scatter(handle, SPARSE_X(T), DENSE_Y(T)))

// Products and sums

#define BSRMV(name, T)                                                                                       \
    ENTRY(name, (cusparseDirection_t direction, cusparseOperation_t op, int m, int n, int nnz,               \
                 const T *alpha, const cusparseMatDescr_t descrA, ARRAYS(const T, A), int block, const T *x, \
                 const T *beta, T *y),                                                                       \
          bsrmm(handle, BSR(T, m, n), op, VECTOR(T, x, IN_BLOCKS(n)), NON_TRANSPOSE,                         \
                VECTOR(T, y, IN_BLOCKS(m)), alpha, beta))

#define BSRMM(name, T)                                                                                       \
    ENTRY(name, (cusparseDirection_t direction, cusparseOperation_t opA, cusparseOperation_t opB, int m,     \
                 int n, int k, int nnz, const T *alpha, const cusparseMatDescr_t descrA, ARRAYS(const T, A), \
                 int block, const T *b, int ldb, const T *beta, T *c, int ldc),                              \
          bsrmm(handle, BSR(T, m, k), opA, OPERAND(T, b, opB, IN_BLOCKS(k), n, ldb), opB,                    \
                MATRIX(T, c, IN_BLOCKS(m), n, ldc), alpha, beta))

#define SUM(name, T, Const, last, workspace)                                                                 \
    ENTRY(name, (int m, int n, const T *alpha, const cusparseMatDescr_t descrA, int nnzA,                    \
                 ARRAYS(const T, A), const T *beta, const cusparseMatDescr_t descrB, int nnzB,               \
                 ARRAYS(const T, B), const cusparseMatDescr_t descrC, Const T *valuesC, Const int *offsetsC, \
                 Const int *columnsC, last),                                                                 \
          csrgeam2(handle, alpha, CSR(T, A, descrA, m, n, nnzA), beta, CSR(T, B, descrB, m, n, nnzB),        \
                   CSR(T, C, descrC, m, n, 0), workspace))
#define CSRGEAM2_SIZE(name, T) SUM(name, T, const, size_t *size, QUERY(size))
#define CSRGEAM2(name, T) SUM(name, T, , void *buffer, BUFFER(buffer))

// Conversions. CSC is the CSR of the transpose.

#define NNZ(name, T)                                                                                         \
    ENTRY(name, (cusparseDirection_t direction, int m, int n, const cusparseMatDescr_t descrA, const T *a,   \
                 int lda, int *counts, int *total),                                                          \
          count_nonzeros(handle, direction, descrA, MATRIX(T, a, m, n, lda), counts, total))

#define DENSE2CSR(name, T)                                                                                   \
    ENTRY(name, (int m, int n, const cusparseMatDescr_t descrA, const T *a, int lda, const int *counts,      \
                 T *valuesC, int *offsetsC, int *columnsC),                                                  \
          dense_to_compressed(handle, MATRIX(T, a, m, n, lda), counts, CSR(T, C, descrA, m, n, 0)))

#define DENSE2CSC(name, T)                                                                                   \
    ENTRY(name, (int m, int n, const cusparseMatDescr_t descrA, const T *a, int lda, const int *counts,      \
                 T *valuesC, int *columnsC, int *offsetsC),                                                  \
          dense_to_compressed(handle, transposed(MATRIX(T, a, m, n, lda)), counts,                           \
                              CSR(T, C, descrA, n, m, 0)))

#define CSR2DENSE(name, T)                                                                                   \
    ENTRY(name, (int m, int n, const cusparseMatDescr_t descrA, ARRAYS(const T, A), T *c, int ldc),          \
          compressed_to_dense(handle, CSR(T, A, descrA, m, n, 0), MATRIX(T, c, m, n, ldc)))

#define CSC2DENSE(name, T)                                                                                   \
    ENTRY(name, (int m, int n, const cusparseMatDescr_t descrA, const T *valuesA, const int *columnsA,       \
                 const int *offsetsA, T *c, int ldc),                                                        \
          compressed_to_dense(handle, CSR(T, A, descrA, n, m, 0), transposed(MATRIX(T, c, m, n, ldc))))

#define NNZ_COMPRESS(name, T)                                                                                \
    ENTRY(name, (int m, const cusparseMatDescr_t descrA, const T *values, const int *offsets, int *counts,   \
                 int *total, T tolerance),                                                                   \
          count_above(handle, (struct described){.view = csr(m, 0, 0, values, TYPE_OF(T), offsets, NULL, 0), \
                                                 .descriptor = descrA},                                      \
                      REAL_PART(T, tolerance), counts, total))

#define CSR2CSR_COMPRESS(name, T)                                                                            \
    ENTRY(name, (int m, int n, const cusparseMatDescr_t descrA, const T *valuesA, const int *columnsA,       \
                 const int *offsetsA, int nnz, const int *counts, T *valuesC, int *columnsC, int *offsetsC,  \
                 T tolerance),                                                                               \
          keep_above(handle, CSR(T, A, descrA, m, n, nnz), REAL_PART(T, tolerance), counts,                  \
                     CSR(T, C, descrA, m, n, 0)))

// Triangular solves and incomplete factorisations. Their policy and buffer change nothing.

#define UNUSED_ARRAYS(T) const cusparseMatDescr_t, T *, const int *, const int *
#define POLICY_AND_BUFFER cusparseSolvePolicy_t, void *

#define BSRSV2_SIZE(name, T)                                                                                 \
    ENTRY(name, (cusparseDirection_t, cusparseOperation_t, int, int, UNUSED_ARRAYS(T), int,                  \
                 bsrsv2Info_t info, int *size),                                                              \
          solver_buffer_size(handle, info, size))

#define BSRSV2_ANALYSIS(name, T)                                                                             \
    ENTRY(name, (cusparseDirection_t direction, cusparseOperation_t op, int m, int nnz,                      \
                 const cusparseMatDescr_t descrA, ARRAYS(const T, A), int block, bsrsv2Info_t info,          \
                 POLICY_AND_BUFFER),                                                                         \
          solver_analyse(handle, info, SUBSTITUTION, BSR(T, m, m), op))

#define BSRSV2_SOLVE(name, T)                                                                                \
    ENTRY(name, (cusparseDirection_t direction, cusparseOperation_t op, int m, int nnz, const T *alpha,      \
                 const cusparseMatDescr_t descrA, ARRAYS(const T, A), int block, bsrsv2Info_t info,          \
                 const T *b, T *x, POLICY_AND_BUFFER),                                                       \
          solver_substitute(handle, info, BSR(T, m, m), op, alpha, VECTOR(T, b, IN_BLOCKS(m)),               \
                            VECTOR(T, x, IN_BLOCKS(m)), NON_TRANSPOSE))

#define BSRSM2_SIZE(name, T)                                                                                 \
    ENTRY(name, (cusparseDirection_t, cusparseOperation_t, cusparseOperation_t, int, int, int,               \
                 UNUSED_ARRAYS(T), int, bsrsm2Info_t info, int *size),                                       \
          solver_buffer_size(handle, info, size))

#define BSRSM2_ANALYSIS(name, T)                                                                             \
    ENTRY(name, (cusparseDirection_t direction, cusparseOperation_t op, cusparseOperation_t, int m, int,     \
                 int nnz, const cusparseMatDescr_t descrA, ARRAYS(const T, A), int block, bsrsm2Info_t info, \
                 POLICY_AND_BUFFER),                                                                         \
          solver_analyse(handle, info, SUBSTITUTION, BSR(T, m, m), op))

#define BSRSM2_SOLVE(name, T)                                                                                \
    ENTRY(name, (cusparseDirection_t direction, cusparseOperation_t opA, cusparseOperation_t opX, int m,     \
                 int n, int nnz, const T *alpha, const cusparseMatDescr_t descrA, ARRAYS(const T, A),        \
                 int block, bsrsm2Info_t info, const T *b, int ldb, T *x, int ldx, POLICY_AND_BUFFER),       \
          solver_substitute(handle, info, BSR(T, m, m), opA, alpha,                                          \
                            OPERAND(T, b, opX, IN_BLOCKS(m), n, ldb),                                        \
                            OPERAND(T, x, opX, IN_BLOCKS(m), n, ldx), opX))

#define CSRSV2_SIZE(name, T)                                                                                 \
    ENTRY(name, (cusparseOperation_t, int, int, UNUSED_ARRAYS(T), csrsv2Info_t info, int *size),             \
          solver_buffer_size(handle, info, size))

#define CSRSV2_ANALYSIS(name, T)                                                                             \
    ENTRY(name, (cusparseOperation_t op, int m, int nnz, const cusparseMatDescr_t descrA,                    \
                 ARRAYS(const T, A), csrsv2Info_t info, POLICY_AND_BUFFER),                                  \
          solver_analyse(handle, info, SUBSTITUTION, CSR(T, A, descrA, m, m, nnz), op))

#define CSRSV2_SOLVE(name, T)                                                                                \
    ENTRY(name, (cusparseOperation_t op, int m, int nnz, const T *alpha, const cusparseMatDescr_t descrA,    \
                 ARRAYS(const T, A), csrsv2Info_t info, const T *b, T *x, POLICY_AND_BUFFER),                \
          solver_substitute(handle, info, CSR(T, A, descrA, m, m, nnz), op, alpha, VECTOR(T, b, m),          \
                            VECTOR(T, x, m), NON_TRANSPOSE))

#define FACTOR_SIZE(name, T, Info)                                                                           \
    ENTRY(name, (int, int, UNUSED_ARRAYS(T), Info info, int *size), solver_buffer_size(handle, info, size))

#define FACTOR_ANALYSIS(name, T, Info, task)                                                                 \
    ENTRY(name, (int m, int nnz, const cusparseMatDescr_t descrA, ARRAYS(const T, A), Info info,             \
                 POLICY_AND_BUFFER),                                                                         \
          solver_analyse(handle, info, task, CSR(T, A, descrA, m, m, nnz), NON_TRANSPOSE))

#define FACTOR(name, T, Info, task)                                                                          \
    ENTRY(name, (int m, int nnz, const cusparseMatDescr_t descrA, ARRAYS(T, A), Info info,                   \
                 POLICY_AND_BUFFER),                                                                         \
          solver_factor(handle, info, task, CSR(T, A, descrA, m, m, nnz)))

#define NUMERIC_BOOST(name, T)                                                                               \
    ENTRY(name, (csrilu02Info_t info, int boosts, double *tolerance, T *boost),                              \
          solver_boost(handle, info, boosts, tolerance, boost, TYPE_OF(T)))

// Tridiagonal solves

#define DIAGONALS(T) T *dl, T *d, T *du
#define SYSTEMS(rows, systems, sides)                                                                        \
    ((struct tridiagonal){.lower = dl, .middle = d, .upper = du, .row_step = rows, .system_step = systems,   \
                          .x = sides})

#define ONE_MATRIX(name, T, Const, last, workspace)                                                          \
    ENTRY(name, (int m, int n, DIAGONALS(const T), Const T *b, int ldb, last),                               \
          solve_tridiagonal(handle, SYSTEMS(1, 0, MATRIX(T, b, m, n, ldb)), workspace))
#define GTSV2_SIZE(name, T) ONE_MATRIX(name, T, const, size_t *size, QUERY(size))
#define GTSV2(name, T) ONE_MATRIX(name, T, , void *buffer, BUFFER(buffer))

#define STRIDED(name, T, Const, last, workspace)                                                             \
    ENTRY(name, (int m, DIAGONALS(const T), Const T *x, int count, int stride, last),                        \
          solve_tridiagonal(handle, SYSTEMS(1, stride, MATRIX(T, x, m, count, stride)), workspace))
#define GTSV2_STRIDED_SIZE(name, T) STRIDED(name, T, const, size_t *size, QUERY(size))
#define GTSV2_STRIDED(name, T) STRIDED(name, T, , void *buffer, BUFFER(buffer))

#define INTERLEAVED(name, T, Const, last, workspace)                                                         \
    ENTRY(name, (int, int m, DIAGONALS(Const T), Const T *x, int count, last),                               \
          solve_tridiagonal(handle, SYSTEMS(count, 1, transposed(MATRIX(T, x, count, m, count))), workspace))
#define GTSV_INTERLEAVED_SIZE(name, T) INTERLEAVED(name, T, const, size_t *size, QUERY(size))
#define GTSV_INTERLEAVED(name, T) INTERLEAVED(name, T, , void *buffer, BUFFER(buffer))

#include "entry_points.def"
