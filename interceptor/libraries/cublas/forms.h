// The prototype of each family of cuBLAS's functions, and the call that does its work.
// `Int` is the type of sizes, and `T` that of the elements.
#pragma once

#include "cublas.h"

#define UNWRAP(...) __VA_ARGS__
#define ENTRY(name, parameters, call) WITHOUT_HANDLE(name, (cublasHandle_t handle, UNWRAP parameters), call)
#define WITHOUT_HANDLE(name, parameters, call)                                                               \
    EXPORT cublasStatus_t name parameters {                                                                  \
        ENTER();                                                                                             \
        return call;                                                                                         \
    }

// The structures that a function's parameters make.
#define OF_TYPE(data_type, x, step, ...)                                                                     \
    ((struct operand){.type = data_type, .base = x, .leading = step, __VA_ARGS__})
#define OF(T, ...) OF_TYPE(TYPE_OF(T), __VA_ARGS__)
#define POINTERS .is_pointer_array = true
#define STRIDE(x) .batch_step = x##_stride
#define TRIANGLE(stored, ...) ((struct triangle){.operand = stored, .fill = fill, __VA_ARGS__})
#define FULL_OF(T, x, step, ...) TRIANGLE(OF(T, x, step), __VA_ARGS__)
#define BAND_OF(T, x, step, k, ...) TRIANGLE(OF(T, x, step), .storage = BANDED, .bands = k, __VA_ARGS__)
#define PACKED_OF(T, x, ...) TRIANGLE(OF(T, x, 0), .storage = PACKED, __VA_ARGS__)
#define INTEGERS(array) ((struct integers){.values = array, .size = sizeof *array})
#define GROUP(data_type, x, steps)                                                                           \
    ((struct group){.type = data_type, .pointers = (void *const *)x, .leading = INTEGERS(steps)})

// clang-format off

// Level 1

#define SCAL(name, Int, T, Alpha)                                                                            \
    ENTRY(name, (Int n, const Alpha *alpha, T *x, Int incx),                                                 \
          scal(handle, n, alpha, TYPE_OF(Alpha), OF(T, x, incx)))

#define AXPY(name, Int, T)                                                                                   \
    ENTRY(name, (Int n, const T *alpha, const T *x, Int incx, T *y, Int incy),                               \
          axpy(handle, n, alpha, TYPE_OF(T), OF(T, x, incx), OF(T, y, incy)))

#define COPY(name, Int, T)                                                                                   \
    ENTRY(name, (Int n, const T *x, Int incx, T *y, Int incy),                                               \
          copy(handle, n, OF(T, x, incx), OF(T, y, incy)))

#define SWAP_VECTORS(name, Int, T)                                                                           \
    ENTRY(name, (Int n, T *x, Int incx, T *y, Int incy), swap(handle, n, OF(T, x, incx), OF(T, y, incy)))

#define ROT(name, Int, T, Real, Sine)                                                                        \
    ENTRY(name, (Int n, T *x, Int incx, T *y, Int incy, const Real *c, const Sine *s),                       \
          rot(handle, n, OF(T, x, incx), OF(T, y, incy), c, s, TYPE_OF(Sine)))

#define ROTM(name, Int, T)                                                                                   \
    ENTRY(name, (Int n, T *x, Int incx, T *y, Int incy, const T *parameters),                                \
          rotm(handle, n, OF(T, x, incx), OF(T, y, incy), parameters, TYPE_OF(T)))

#define ROTG(name, Int, T, Real)                                                                             \
    ENTRY(name, (T *a, T *b, Real *c, T *s), rotg(handle, TYPE_OF(T), a, b, c, s))

#define ROTMG(name, Int, T)                                                                                  \
    ENTRY(name, (T *d1, T *d2, T *x1, const T *y1, T *parameters),                                           \
          rotmg(handle, TYPE_OF(T), d1, d2, x1, y1, parameters))

#define DOT_PRODUCT(name, Int, T, conjugate)                                                                 \
    ENTRY(name, (Int n, const T *x, Int incx, const T *y, Int incy, T *result),                              \
          dot(handle, n, OF(T, x, incx), conjugate, OF(T, y, incy), result, TYPE_OF(T)))

#define REDUCE(name, Int, T, Real, kind)                                                                     \
    ENTRY(name, (Int n, const T *x, Int incx, Real *result),                                                 \
          reduce(handle, kind, n, OF(T, x, incx), result, TYPE_OF(Real)))

#define FIND(name, Int, T, kind)                                                                             \
    ENTRY(name, (Int n, const T *x, Int incx, Int *index),                                                   \
          reduce(handle, kind, n, OF(T, x, incx), index, TYPE_OF(Int)))

// Level 1, with types given at run time. The execution type that ends most of these follows from the others.

#define SCAL_EX(name, Int)                                                                                   \
    ENTRY(name, (Int n, const void *alpha, cudaDataType alpha_type, void *x, cudaDataType x_type, Int incx,  \
           cudaDataType),                                                                                    \
          scal(handle, n, alpha, alpha_type, OF_TYPE(x_type, x, incx)))

#define AXPY_EX(name, Int)                                                                                   \
    ENTRY(name, (Int n, const void *alpha, cudaDataType alpha_type, const void *x, cudaDataType x_type,      \
           Int incx, void *y, cudaDataType y_type, Int incy, cudaDataType),                                  \
          axpy(handle, n, alpha, alpha_type, OF_TYPE(x_type, x, incx), OF_TYPE(y_type, y, incy)))

#define COPY_EX(name, Int)                                                                                   \
    ENTRY(name, (Int n, const void *x, cudaDataType x_type, Int incx, void *y, cudaDataType y_type,          \
           Int incy),                                                                                        \
          copy(handle, n, OF_TYPE(x_type, x, incx), OF_TYPE(y_type, y, incy)))

#define SWAP_EX(name, Int)                                                                                   \
    ENTRY(name, (Int n, void *x, cudaDataType x_type, Int incx, void *y, cudaDataType y_type, Int incy),     \
          swap(handle, n, OF_TYPE(x_type, x, incx), OF_TYPE(y_type, y, incy)))

#define ROT_EX(name, Int)                                                                                    \
    ENTRY(name, (Int n, void *x, cudaDataType x_type, Int incx, void *y, cudaDataType y_type, Int incy,      \
           const void *c, const void *s, cudaDataType type, cudaDataType),                                   \
          rot(handle, n, OF_TYPE(x_type, x, incx), OF_TYPE(y_type, y, incy), c, s, type))

#define ROTM_EX(name, Int)                                                                                   \
    ENTRY(name, (Int n, void *x, cudaDataType x_type, Int incx, void *y, cudaDataType y_type, Int incy,      \
           const void *parameters, cudaDataType type, cudaDataType),                                         \
          rotm(handle, n, OF_TYPE(x_type, x, incx), OF_TYPE(y_type, y, incy), parameters, type))

#define DOT_EX(name, Int, conjugate)                                                                         \
    ENTRY(name, (Int n, const void *x, cudaDataType x_type, Int incx, const void *y, cudaDataType y_type,    \
           Int incy, void *result, cudaDataType type, cudaDataType),                                         \
          dot(handle, n, OF_TYPE(x_type, x, incx), conjugate, OF_TYPE(y_type, y, incy), result, type))

#define REDUCE_EX(name, Int, kind)                                                                           \
    ENTRY(name, (Int n, const void *x, cudaDataType x_type, Int incx, void *result, cudaDataType type,       \
           cudaDataType),                                                                                    \
          reduce(handle, kind, n, OF_TYPE(x_type, x, incx), result, type))

#define FIND_EX(name, Int, kind)                                                                             \
    ENTRY(name, (Int n, const void *x, cudaDataType x_type, Int incx, Int *index),                           \
          reduce(handle, kind, n, OF_TYPE(x_type, x, incx), index, TYPE_OF(Int)))

// Level 2

#define GEMV(name, Int, T)                                                                                   \
    ENTRY(name, (cublasOperation_t op, Int m, Int n, const T *alpha, const T *a, Int lda, const T *x,        \
           Int incx, const T *beta, T *y, Int incy),                                                         \
          gemv(handle, op, m, n, alpha, OF(T, a, lda), OF(T, x, incx), beta, OF(T, y, incy), 1))

#define GEMV_BATCHED(name, Int, T, Out, Scale)                                                               \
    ENTRY(name, (cublasOperation_t op, Int m, Int n, const Scale *alpha, const T *const a[], Int lda,        \
           const T *const x[], Int incx, const Scale *beta, Out *const y[], Int incy, Int batches),          \
          gemv(handle, op, m, n, alpha, OF(T, a, lda, POINTERS), OF(T, x, incx, POINTERS), beta, OF(Out, y,  \
              incy, POINTERS), batches))

#define GEMV_STRIDED(name, Int, T, Out, Scale)                                                               \
    ENTRY(name, (cublasOperation_t op, Int m, Int n, const Scale *alpha, const T *a, Int lda, long long      \
           a_stride, const T *x, Int incx, long long x_stride, const Scale *beta, Out *y, Int incy, long     \
           long y_stride, Int batches),                                                                      \
          gemv(handle, op, m, n, alpha, OF(T, a, lda, STRIDE(a)), OF(T, x, incx, STRIDE(x)), beta, OF(Out,   \
              y, incy, STRIDE(y)), batches))

#define GBMV(name, Int, T)                                                                                   \
    ENTRY(name, (cublasOperation_t op, Int m, Int n, Int below, Int above, const T *alpha, const T *a,       \
           Int lda, const T *x, Int incx, const T *beta, T *y, Int incy),                                    \
          gbmv(handle, op, m, n, below, above, alpha, OF(T, a, lda), OF(T, x, incx), beta, OF(T, y, incy)))

#define TRIANGULAR(name, Int, T, routine)                                                                    \
    ENTRY(name, (cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diagonal, Int n, const T *a,  \
           Int lda, T *x, Int incx),                                                                         \
          routine(handle, op, n, FULL_OF(T, a, lda, .diagonal = diagonal), OF(T, x, incx)))

#define TRIANGULAR_BANDED(name, Int, T, routine)                                                             \
    ENTRY(name, (cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diagonal, Int n, Int k,       \
           const T *a, Int lda, T *x, Int incx),                                                             \
          routine(handle, op, n, BAND_OF(T, a, lda, k, .diagonal = diagonal), OF(T, x, incx)))

#define TRIANGULAR_PACKED(name, Int, T, routine)                                                             \
    ENTRY(name, (cublasFillMode_t fill, cublasOperation_t op, cublasDiagType_t diagonal, Int n, const T *a,  \
           T *x, Int incx),                                                                                  \
          routine(handle, op, n, PACKED_OF(T, a, .diagonal = diagonal), OF(T, x, incx)))

#define SYMV(name, Int, T, kind)                                                                             \
    ENTRY(name, (cublasFillMode_t fill, Int n, const T *alpha, const T *a, Int lda, const T *x, Int incx,    \
           const T *beta, T *y, Int incy),                                                                   \
          symv(handle, n, alpha, FULL_OF(T, a, lda, .symmetry = kind), OF(T, x, incx), beta, OF(T, y,        \
              incy)))

#define SYMV_BANDED(name, Int, T, kind)                                                                      \
    ENTRY(name, (cublasFillMode_t fill, Int n, Int k, const T *alpha, const T *a, Int lda, const T *x,       \
           Int incx, const T *beta, T *y, Int incy),                                                         \
          symv(handle, n, alpha, BAND_OF(T, a, lda, k, .symmetry = kind), OF(T, x, incx), beta, OF(T, y,     \
              incy)))

#define SYMV_PACKED(name, Int, T, kind)                                                                      \
    ENTRY(name, (cublasFillMode_t fill, Int n, const T *alpha, const T *a, const T *x, Int incx,             \
           const T *beta, T *y, Int incy),                                                                   \
          symv(handle, n, alpha, PACKED_OF(T, a, .symmetry = kind), OF(T, x, incx), beta, OF(T, y, incy)))

#define GER(name, Int, T, conjugate)                                                                         \
    ENTRY(name, (Int m, Int n, const T *alpha, const T *x, Int incx, const T *y, Int incy, T *a, Int lda),   \
          ger(handle, m, n, alpha, OF(T, x, incx), OF(T, y, incy), conjugate, OF(T, a, lda)))

#define SYR(name, Int, T, Alpha, kind)                                                                       \
    ENTRY(name, (cublasFillMode_t fill, Int n, const Alpha *alpha, const T *x, Int incx, T *a, Int lda),     \
          syr(handle, n, alpha, OF(T, x, incx), FULL_OF(T, a, lda, .symmetry = kind)))

#define SYR_PACKED(name, Int, T, Alpha, kind)                                                                \
    ENTRY(name, (cublasFillMode_t fill, Int n, const Alpha *alpha, const T *x, Int incx, T *a),              \
          syr(handle, n, alpha, OF(T, x, incx), PACKED_OF(T, a, .symmetry = kind)))

#define SYR2(name, Int, T, kind)                                                                             \
    ENTRY(name, (cublasFillMode_t fill, Int n, const T *alpha, const T *x, Int incx, const T *y, Int incy,   \
           T *a, Int lda),                                                                                   \
          syr2(handle, n, alpha, OF(T, x, incx), OF(T, y, incy), FULL_OF(T, a, lda, .symmetry = kind)))

#define SYR2_PACKED(name, Int, T, kind)                                                                      \
    ENTRY(name, (cublasFillMode_t fill, Int n, const T *alpha, const T *x, Int incx, const T *y, Int incy,   \
           T *a),                                                                                            \
          syr2(handle, n, alpha, OF(T, x, incx), OF(T, y, incy), PACKED_OF(T, a, .symmetry = kind)))

// Level 3. The algorithm that ends some of these is only advice, as it is from compute capability 8.0 on.

#define GEMM(name, Int, T)                                                                                   \
    ENTRY(name, (cublasOperation_t a_op, cublasOperation_t b_op, Int m, Int n, Int k, const T *alpha,        \
           const T *a, Int lda, const T *b, Int ldb, const T *beta, T *c, Int ldc),                          \
          gemm(handle, a_op, b_op, m, n, k, alpha, OF(T, a, lda), OF(T, b, ldb), beta, OF(T, c, ldc), 1,     \
              TYPE_OF(T)))

#define GEMM_BATCHED(name, Int, T)                                                                           \
    ENTRY(name, (cublasOperation_t a_op, cublasOperation_t b_op, Int m, Int n, Int k, const T *alpha,        \
           const T *const a[], Int lda, const T *const b[], Int ldb, const T *beta, T *const c[], Int ldc,   \
           Int batches),                                                                                     \
          gemm(handle, a_op, b_op, m, n, k, alpha, OF(T, a, lda, POINTERS), OF(T, b, ldb, POINTERS), beta,   \
              OF(T, c, ldc, POINTERS), batches, TYPE_OF(T)))

#define GEMM_STRIDED(name, Int, T)                                                                           \
    ENTRY(name, (cublasOperation_t a_op, cublasOperation_t b_op, Int m, Int n, Int k, const T *alpha,        \
           const T *a, Int lda, long long a_stride, const T *b, Int ldb, long long b_stride, const T *beta,  \
           T *c, Int ldc, long long c_stride, Int batches),                                                  \
          gemm(handle, a_op, b_op, m, n, k, alpha, OF(T, a, lda, STRIDE(a)), OF(T, b, ldb, STRIDE(b)),       \
              beta, OF(T, c, ldc, STRIDE(c)), batches, TYPE_OF(T)))

#define SINGLE_GEMM_EX(name, Int, T)                                                                         \
    ENTRY(name, (cublasOperation_t a_op, cublasOperation_t b_op, Int m, Int n, Int k, const T *alpha,        \
           const void *a, cudaDataType a_type, Int lda, const void *b, cudaDataType b_type, Int ldb,         \
           const T *beta, void *c, cudaDataType c_type, Int ldc),                                            \
          gemm(handle, a_op, b_op, m, n, k, alpha, OF_TYPE(a_type, a, lda), OF_TYPE(b_type, b, ldb), beta,   \
              OF_TYPE(c_type, c, ldc), 1, COMPUTE_32F))

#define GEMM_EX(name, Int)                                                                                   \
    ENTRY(name, (cublasOperation_t a_op, cublasOperation_t b_op, Int m, Int n, Int k, const void *alpha,     \
           const void *a, cudaDataType a_type, Int lda, const void *b, cudaDataType b_type, Int ldb,         \
           const void *beta, void *c, cudaDataType c_type, Int ldc, cublasComputeType_t compute_type,        \
           cublasGemmAlgo_t),                                                                                \
          gemm(handle, a_op, b_op, m, n, k, alpha, OF_TYPE(a_type, a, lda), OF_TYPE(b_type, b, ldb), beta,   \
              OF_TYPE(c_type, c, ldc), 1, compute_type))

#define GEMM_BATCHED_EX(name, Int)                                                                           \
    ENTRY(name, (cublasOperation_t a_op, cublasOperation_t b_op, Int m, Int n, Int k, const void *alpha,     \
           const void *const a[], cudaDataType a_type, Int lda, const void *const b[], cudaDataType b_type,  \
           Int ldb, const void *beta, void *const c[], cudaDataType c_type, Int ldc, Int batches,            \
           cublasComputeType_t compute_type, cublasGemmAlgo_t),                                              \
          gemm(handle, a_op, b_op, m, n, k, alpha, OF_TYPE(a_type, a, lda, POINTERS), OF_TYPE(b_type, b,     \
              ldb, POINTERS), beta, OF_TYPE(c_type, c, ldc, POINTERS), batches, compute_type))

#define GEMM_STRIDED_EX(name, Int)                                                                           \
    ENTRY(name, (cublasOperation_t a_op, cublasOperation_t b_op, Int m, Int n, Int k, const void *alpha,     \
           const void *a, cudaDataType a_type, Int lda, long long a_stride, const void *b,                   \
           cudaDataType b_type, Int ldb, long long b_stride, const void *beta, void *c,                      \
           cudaDataType c_type, Int ldc, long long c_stride, Int batches, cublasComputeType_t compute_type,  \
           cublasGemmAlgo_t),                                                                                \
          gemm(handle, a_op, b_op, m, n, k, alpha, OF_TYPE(a_type, a, lda, STRIDE(a)), OF_TYPE(b_type, b,    \
              ldb, STRIDE(b)), beta, OF_TYPE(c_type, c, ldc, STRIDE(c)), batches, compute_type))

// Groups of batches, each with its own sizes and scalars.
#define GEMM_GROUPED(name, Int, T)                                                                           \
    ENTRY(name, (const cublasOperation_t a_op[], const cublasOperation_t b_op[], const Int m[],              \
           const Int n[], const Int k[], const T alpha[], const T *const a[], const Int lda[],               \
           const T *const b[], const Int ldb[], const T beta[], T *const c[], const Int ldc[], Int groups,   \
           const Int batches[]),                                                                             \
          grouped_gemm(handle, a_op, b_op, INTEGERS(m), INTEGERS(n), INTEGERS(k), alpha, GROUP(TYPE_OF(T),   \
              a, lda), GROUP(TYPE_OF(T), b, ldb), beta, GROUP(TYPE_OF(T), c, ldc), groups,                   \
              INTEGERS(batches), TYPE_OF(T)))

#define GEMM_GROUPED_EX(name, Int)                                                                           \
    ENTRY(name, (const cublasOperation_t a_op[], const cublasOperation_t b_op[], const Int m[],              \
           const Int n[], const Int k[], const void *alpha, const void *const a[], cudaDataType a_type,      \
           const Int lda[], const void *const b[], cudaDataType b_type, const Int ldb[], const void *beta,   \
           void *const c[], cudaDataType c_type, const Int ldc[], Int groups, const Int batches[],           \
           cublasComputeType_t compute_type),                                                                \
          grouped_gemm(handle, a_op, b_op, INTEGERS(m), INTEGERS(n), INTEGERS(k), alpha, GROUP(a_type, a,    \
              lda), GROUP(b_type, b, ldb), beta, GROUP(c_type, c, ldc), groups, INTEGERS(batches),           \
              compute_type))

#define SYMM(name, Int, T, kind)                                                                             \
    ENTRY(name, (cublasSideMode_t side, cublasFillMode_t fill, Int m, Int n, const T *alpha, const T *a,     \
           Int lda, const T *b, Int ldb, const T *beta, T *c, Int ldc),                                      \
          symm(handle, side, m, n, alpha, FULL_OF(T, a, lda, .symmetry = kind), OF(T, b, ldb), beta, OF(T,   \
              c, ldc)))

#define SYRK(name, Int, T, Scale, kind)                                                                      \
    ENTRY(name, (cublasFillMode_t fill, cublasOperation_t op, Int n, Int k, const Scale *alpha, const T *a,  \
           Int lda, const Scale *beta, T *c, Int ldc),                                                       \
          syrk(handle, RANK_K, op, n, k, alpha, OF(T, a, lda), OF(T, a, lda), beta, FULL_OF(T, c, ldc,       \
              .symmetry = kind)))

#define SYRK_OF_TWO(name, Int, T, Beta, kind, update)                                                        \
    ENTRY(name, (cublasFillMode_t fill, cublasOperation_t op, Int n, Int k, const T *alpha, const T *a,      \
           Int lda, const T *b, Int ldb, const Beta *beta, T *c, Int ldc),                                   \
          syrk(handle, update, op, n, k, alpha, OF(T, a, lda), OF(T, b, ldb), beta, FULL_OF(T, c, ldc,       \
              .symmetry = kind)))

#define TRMM(name, Int, T)                                                                                   \
    ENTRY(name, (cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,                         \
           cublasDiagType_t diagonal, Int m, Int n, const T *alpha, const T *a, Int lda, const T *b,         \
           Int ldb, T *c, Int ldc),                                                                          \
          trmm(handle, side, op, m, n, alpha, FULL_OF(T, a, lda, .diagonal = diagonal), OF(T, b, ldb),       \
              OF(T, c, ldc)))

#define TRSM(name, Int, T)                                                                                   \
    ENTRY(name, (cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,                         \
           cublasDiagType_t diagonal, Int m, Int n, const T *alpha, const T *a, Int lda, T *b, Int ldb),     \
          trsm(handle, side, op, m, n, alpha, FULL_OF(T, a, lda, .diagonal = diagonal), OF(T, b, ldb), 1))

#define TRSM_BATCHED(name, Int, T)                                                                           \
    ENTRY(name, (cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,                         \
           cublasDiagType_t diagonal, Int m, Int n, const T *alpha, const T *const a[], Int lda,             \
           T *const b[], Int ldb, Int batches),                                                              \
          trsm(handle, side, op, m, n, alpha, TRIANGLE(OF(T, a, lda, POINTERS), .diagonal = diagonal),       \
              OF(T, b, ldb, POINTERS), batches))

// Extensions

#define GEAM(name, Int, T)                                                                                   \
    ENTRY(name, (cublasOperation_t a_op, cublasOperation_t b_op, Int m, Int n, const T *alpha, const T *a,   \
           Int lda, const T *beta, const T *b, Int ldb, T *c, Int ldc),                                      \
          geam(handle, a_op, b_op, m, n, alpha, OF(T, a, lda), beta, OF(T, b, ldb), OF(T, c, ldc)))

#define DGMM(name, Int, T)                                                                                   \
    ENTRY(name, (cublasSideMode_t side, Int m, Int n, const T *a, Int lda, const T *x, Int incx, T *c,       \
           Int ldc),                                                                                         \
          dgmm(handle, side, m, n, OF(T, a, lda), OF(T, x, incx), OF(T, c, ldc)))

#define TPTTR(name, Int, T)                                                                                  \
    ENTRY(name, (cublasFillMode_t fill, Int n, const T *packed, T *a, Int lda),                              \
          copy_triangle(handle, n, PACKED_OF(T, packed), FULL_OF(T, a, lda)))

#define TRTTP(name, Int, T)                                                                                  \
    ENTRY(name, (cublasFillMode_t fill, Int n, const T *a, Int lda, T *packed),                              \
          copy_triangle(handle, n, FULL_OF(T, a, lda), PACKED_OF(T, packed)))

// Factorisations of batches

#define GETRF_BATCHED(name, Int, T)                                                                          \
    ENTRY(name, (Int n, T *const a[], Int lda, int *pivots, int *infos, Int batches),                        \
          getrf(handle, n, OF(T, a, lda, POINTERS), pivots, infos, batches))

#define GETRS_BATCHED(name, Int, T)                                                                          \
    ENTRY(name, (cublasOperation_t op, Int n, Int right_sides, const T *const a[], Int lda,                  \
           const int *pivots, T *const b[], Int ldb, int *info, Int batches),                                \
          getrs(handle, op, n, right_sides, OF(T, a, lda, POINTERS), pivots, OF(T, b, ldb, POINTERS), info,  \
              batches))

#define GETRI_BATCHED(name, Int, T)                                                                          \
    ENTRY(name, (Int n, const T *const a[], Int lda, const int *pivots, T *const c[], Int ldc, int *infos,   \
           Int batches),                                                                                     \
          getri(handle, n, OF(T, a, lda, POINTERS), pivots, OF(T, c, ldc, POINTERS), infos, batches))

#define MATINV_BATCHED(name, Int, T)                                                                         \
    ENTRY(name, (Int n, const T *const a[], Int lda, T *const c[], Int ldc, int *infos, Int batches),        \
          matinv(handle, n, OF(T, a, lda, POINTERS), OF(T, c, ldc, POINTERS), infos, batches))

#define GEQRF_BATCHED(name, Int, T)                                                                          \
    ENTRY(name, (Int m, Int n, T *const a[], Int lda, T *const tau[], int *info, Int batches),               \
          geqrf(handle, m, n, OF(T, a, lda, POINTERS), OF(T, tau, 0, POINTERS), info, batches))

#define GELS_BATCHED(name, Int, T)                                                                           \
    ENTRY(name, (cublasOperation_t op, Int m, Int n, Int right_sides, T *const a[], Int lda, T *const c[],   \
           Int ldc, int *info, int *infos, Int batches),                                                     \
          gels(handle, op, m, n, right_sides, OF(T, a, lda, POINTERS), OF(T, c, ldc, POINTERS), info, infos, \
              batches))

// Transfers between the host and the device

#define VECTOR_TRANSFER(name, Int)                                                                           \
    WITHOUT_HANDLE(name, (Int n, Int size, const void *from, Int from_step, void *to, Int to_step),          \
                   transfer(n, size, from, (int64_t)from_step * size, to, (int64_t)to_step * size, NULL))

#define MATRIX_TRANSFER(name, Int)                                                                           \
    WITHOUT_HANDLE(name, (Int m, Int n, Int size, const void *from, Int from_step, void *to, Int to_step),   \
                   transfer(n, (int64_t)m * size, from, (int64_t)from_step * size, to, (int64_t)to_step *    \
                       size, NULL))

#define VECTOR_TRANSFER_ASYNC(name, Int)                                                                     \
    WITHOUT_HANDLE(name, (Int n, Int size, const void *from, Int from_step, void *to, Int to_step,           \
                    cudaStream_t stream),                                                                    \
                   transfer(n, size, from, (int64_t)from_step * size, to, (int64_t)to_step * size,           \
                       &stream))

#define MATRIX_TRANSFER_ASYNC(name, Int)                                                                     \
    WITHOUT_HANDLE(name, (Int m, Int n, Int size, const void *from, Int from_step, void *to, Int to_step,    \
                    cudaStream_t stream),                                                                    \
                   transfer(n, (int64_t)m * size, from, (int64_t)from_step * size, to, (int64_t)to_step *    \
                       size, &stream))
