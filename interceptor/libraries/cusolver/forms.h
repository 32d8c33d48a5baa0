// The prototype of each family of cuSOLVER's functions, and the call that does its work. `T` is the type of
// the elements, and `Real` that of their parts. `size` is the function that tells how large the workspace
// must be. A wrong argument is found by its name here, so the routines use the same names.
#pragma once

#include "cusolver.h"

#define UNWRAP(...) __VA_ARGS__
#define TEXT(...) #__VA_ARGS__
#define FUNCTION(name, parameters, place_of_info, work)                                                      \
    EXPORT cusolverStatus_t name(cusolverDnHandle_t handle, UNWRAP parameters) {                             \
        ENTER();                                                                                             \
        TRY(handle_use(handle));                                                                             \
        struct call call = {handle, TEXT(parameters), place_of_info};                                        \
        return work;                                                                                         \
    }
#define ENTRY(name, parameters, work) FUNCTION(name, parameters, info, work)
// For the 64-bit forms, which name their types at run time.
#define ENTRY_64(name, parameters, work)                                                                     \
    ENTRY(name, parameters, check_type(call, "compute", compute_type, a_type) ?: work)

// No routine uses the program's workspace, but not every program can allocate nothing.
enum { TOKEN_ELEMENTS = 1, TOKEN_BYTES = 16 };

static inline int size_in_elements(struct call call, int64_t m, int64_t n, int *lwork) {
    CHECK(n, m >= 0 && n >= 0);
    CHECK(lwork, lwork);
    *lwork = TOKEN_ELEMENTS;
    return SUCCESS;
}

static inline int size_in_bytes(struct call call, int64_t m, int64_t n, size_t *on_device, size_t *on_host) {
    CHECK(n, m >= 0 && n >= 0);
    CHECK(on_device, on_device && on_host);
    *on_device = *on_host = TOKEN_BYTES;
    return SUCCESS;
}

#define SIZE(name, m, ...) FUNCTION(name, (__VA_ARGS__), NULL, size_in_elements(call, m, n, lwork))
#define SIZE_64(name, m, ...)                                                                                \
    FUNCTION(name, (__VA_ARGS__), NULL, size_in_bytes(call, m, n, on_device, on_host))
#define SIZE_IN_BYTES(name, m, ...)                                                                          \
    FUNCTION(name, (__VA_ARGS__), NULL, size_in_bytes(call, m, n, bytes, bytes))
#define SIZES size_t *on_device, size_t *on_host
#define WORKSPACES void *, size_t, void *, size_t
#define TYPED(x) cudaDataType x##_type, void *x
#define TYPED_CONST(x) cudaDataType x##_type, const void *x
#define IGNORED_VECTOR cudaDataType, const void *
#define IGNORED_MATRIX IGNORED_VECTOR, int64_t

// clang-format off

// The structures that a function's parameters make.
#define TYPE_OF(T)                                                                                           \
    _Generic((T *)0, float *: R_32F, double *: R_64F, cuComplex *: C_32F, cuDoubleComplex *: C_64F,          \
             int *: R_32I, int64_t *: R_64I)
#define ARRAY(x, data_type, ...)                                                                             \
    ((struct array){.name = #x, .base = (void *)x, .type = data_type, __VA_ARGS__})
#define MATRIX(T, x, ...) ARRAY(x, TYPE_OF(T), .leading = ld##x, __VA_ARGS__)
#define VECTOR(T, x, ...) ARRAY(x, TYPE_OF(T), .is_vector = true, __VA_ARGS__)
#define ANY_MATRIX(x) ARRAY(x, x##_type, .leading = ld##x)
#define ANY_VECTOR(x) ARRAY(x, x##_type, .is_vector = true)
#define POINTERS .is_pointer_array = true
#define STRIDE(x) .stride = x##_stride
#define ON_HOST .is_on_host = true
#define SVD(T, Real, v) ((struct svd){m, n, MATRIX(T, a), VECTOR(Real, s), MATRIX(T, u), MATRIX(T, v)})
#define ANY_SVD(v) ((struct svd){m, n, ANY_MATRIX(a), ANY_VECTOR(s), ANY_MATRIX(u), ANY_MATRIX(v)})
#define PROBLEM(T, Real) ((struct eigenproblem){0, jobz, uplo, n, MATRIX(T, a), {}, VECTOR(Real, w)})
#define GENERALISED(T, Real)                                                                                 \
    ((struct eigenproblem){itype, jobz, uplo, n, MATRIX(T, a), MATRIX(T, b), VECTOR(Real, w)})
#define ANY_PROBLEM ((struct eigenproblem){0, jobz, uplo, n, ANY_MATRIX(a), {}, ANY_VECTOR(w)})
#define SELECTION(Int, vl, vu) ((struct selection){range, vl, vu, il, iu, VECTOR(Int, meig, ON_HOST)})

// LU

#define GETRF(name, size, T)                                                                                 \
    SIZE(size, m, int m, int n, T *, int, int *lwork)                                                        \
    ENTRY(name, (int m, int n, T *a, int lda, T *, int *pivots, int *info),                                  \
          getrf(call, m, n, MATRIX(T, a), VECTOR(int, pivots)))

#define XGETRF(name, size)                                                                                   \
    SIZE_64(size, m, cusolverDnParams_t, int64_t m, int64_t n, IGNORED_MATRIX, cudaDataType, SIZES)          \
    ENTRY_64(name, (cusolverDnParams_t, int64_t m, int64_t n, TYPED(a), int64_t lda, int64_t *pivots,        \
              cudaDataType compute_type, WORKSPACES, int *info),                                             \
             getrf(call, m, n, ANY_MATRIX(a), VECTOR(int64_t, pivots)))

#define GETRS(name, T)                                                                                       \
    ENTRY(name, (cublasOperation_t trans, int n, int nrhs, const T *a, int lda, const int *pivots, T *b,     \
           int ldb, int *info),                                                                              \
          getrs(call, trans, n, nrhs, MATRIX(T, a), VECTOR(int, pivots), MATRIX(T, b)))

#define XGETRS(name)                                                                                         \
    ENTRY(name, (cusolverDnParams_t, cublasOperation_t trans, int64_t n, int64_t nrhs, TYPED_CONST(a),       \
           int64_t lda, const int64_t *pivots, TYPED(b), int64_t ldb, int *info),                            \
          getrs(call, trans, n, nrhs, ANY_MATRIX(a), VECTOR(int64_t, pivots), ANY_MATRIX(b)))

#define GESV(name, size, T)                                                                                  \
    SIZE_IN_BYTES(size, n, int n, int, T *, int, int *, T *, int, T *, int, void *, size_t *bytes)           \
    ENTRY(name, (int n, int nrhs, T *a, int lda, int *pivots, T *b, int ldb, T *x, int ldx, void *, size_t,  \
           int *iterations, int *info),                                                                      \
          gesv(call, n, nrhs, MATRIX(T, a), VECTOR(int, pivots), MATRIX(T, b), MATRIX(T, x), iterations))

// LDL

#define SYTRF(name, size, T)                                                                                 \
    SIZE(size, n, int n, T *, int, int *lwork)                                                               \
    ENTRY(name, (cublasFillMode_t uplo, int n, T *a, int lda, int *pivots, T *, int, int *info),             \
          sytrf(call, uplo, n, MATRIX(T, a), VECTOR(int, pivots)))

#define XSYTRS(name, size)                                                                                   \
    SIZE_64(size, n, cublasFillMode_t, int64_t n, int64_t, IGNORED_MATRIX, const int64_t *, cudaDataType,    \
            void *, int64_t, SIZES)                                                                          \
    ENTRY(name, (cublasFillMode_t uplo, int64_t n, int64_t nrhs, TYPED_CONST(a), int64_t lda,                \
           const int64_t *pivots, TYPED(b), int64_t ldb, WORKSPACES, int *info),                             \
          sytrs(call, uplo, n, nrhs, ANY_MATRIX(a), VECTOR(int64_t, pivots), ANY_MATRIX(b)))

#define SYTRI(name, size, T)                                                                                 \
    SIZE(size, n, cublasFillMode_t, int n, T *, int, const int *, int *lwork)                                \
    ENTRY(name, (cublasFillMode_t uplo, int n, T *a, int lda, const int *pivots, T *, int, int *info),       \
          sytri(call, uplo, n, MATRIX(T, a), VECTOR(int, pivots)))

// Cholesky, and triangles

#define POTRF(name, size, T)                                                                                 \
    SIZE(size, n, cublasFillMode_t, int n, T *, int, int *lwork)                                             \
    ENTRY(name, (cublasFillMode_t uplo, int n, T *a, int lda, T *, int, int *info),                          \
          potrf(call, uplo, n, MATRIX(T, a), 1))

#define XPOTRF(name, size)                                                                                   \
    SIZE_64(size, n, cusolverDnParams_t, cublasFillMode_t, int64_t n, IGNORED_MATRIX, cudaDataType, SIZES)   \
    ENTRY_64(name, (cusolverDnParams_t, cublasFillMode_t uplo, int64_t n, TYPED(a), int64_t lda,             \
              cudaDataType compute_type, WORKSPACES, int *info),                                             \
             potrf(call, uplo, n, ANY_MATRIX(a), 1))

#define POTRF_BATCHED(name, T)                                                                               \
    ENTRY(name, (cublasFillMode_t uplo, int n, T *a[], int lda, int *info, int batches),                     \
          potrf(call, uplo, n, MATRIX(T, a, POINTERS), batches))

#define POTRS(name, T)                                                                                       \
    ENTRY(name, (cublasFillMode_t uplo, int n, int nrhs, const T *a, int lda, T *b, int ldb, int *info),     \
          potrs(call, uplo, n, nrhs, MATRIX(T, a), MATRIX(T, b), 1))

#define XPOTRS(name)                                                                                         \
    ENTRY(name, (cusolverDnParams_t, cublasFillMode_t uplo, int64_t n, int64_t nrhs, TYPED_CONST(a),         \
           int64_t lda, TYPED(b), int64_t ldb, int *info),                                                   \
          potrs(call, uplo, n, nrhs, ANY_MATRIX(a), ANY_MATRIX(b), 1))

#define POTRS_BATCHED(name, T)                                                                               \
    ENTRY(name, (cublasFillMode_t uplo, int n, int nrhs, T *a[], int lda, T *b[], int ldb, int *info,        \
           int batches),                                                                                     \
          potrs(call, uplo, n, nrhs, MATRIX(T, a, POINTERS), MATRIX(T, b, POINTERS), batches))

#define POTRI(name, size, T)                                                                                 \
    SIZE(size, n, cublasFillMode_t, int n, T *, int, int *lwork)                                             \
    ENTRY(name, (cublasFillMode_t uplo, int n, T *a, int lda, T *, int, int *info),                          \
          potri(call, uplo, n, MATRIX(T, a)))

#define XTRTRI(name, size)                                                                                   \
    SIZE_64(size, n, cublasFillMode_t, cublasDiagType_t, int64_t n, cudaDataType, void *, int64_t, SIZES)    \
    ENTRY(name, (cublasFillMode_t uplo, cublasDiagType_t diag, int64_t n, TYPED(a), int64_t lda,             \
           WORKSPACES, int *info),                                                                           \
          trtri(call, uplo, diag, n, ANY_MATRIX(a)))

// QR and least squares

#define GEQRF(name, size, T)                                                                                 \
    SIZE(size, m, int m, int n, T *, int, int *lwork)                                                        \
    ENTRY(name, (int m, int n, T *a, int lda, T *tau, T *, int, int *info),                                  \
          geqrf(call, m, n, MATRIX(T, a), VECTOR(T, tau)))

#define XGEQRF(name, size)                                                                                   \
    SIZE_64(size, m, cusolverDnParams_t, int64_t m, int64_t n, IGNORED_MATRIX, IGNORED_VECTOR,               \
            cudaDataType, SIZES)                                                                             \
    ENTRY_64(name, (cusolverDnParams_t, int64_t m, int64_t n, TYPED(a), int64_t lda, TYPED(tau),             \
              cudaDataType compute_type, WORKSPACES, int *info),                                             \
             geqrf(call, m, n, ANY_MATRIX(a), ANY_VECTOR(tau)))

#define ORGQR(name, size, T)                                                                                 \
    SIZE(size, m, int m, int n, int, const T *, int, const T *, int *lwork)                                  \
    ENTRY(name, (int m, int n, int k, T *a, int lda, const T *tau, T *, int, int *info),                     \
          orgqr(call, m, n, k, MATRIX(T, a), VECTOR(T, tau)))

#define ORMQR(name, size, T)                                                                                 \
    SIZE(size, m, cublasSideMode_t, cublasOperation_t, int m, int n, int, const T *, int, const T *,         \
         const T *, int, int *lwork)                                                                         \
    ENTRY(name, (cublasSideMode_t side, cublasOperation_t trans, int m, int n, int k, const T *a, int lda,   \
           const T *tau, T *c, int ldc, T *, int, int *info),                                                \
          ormqr(call, side, trans, m, n, k, MATRIX(T, a), VECTOR(T, tau), MATRIX(T, c)))

#define GELS(name, size, T)                                                                                  \
    SIZE_IN_BYTES(size, m, int m, int n, int, T *, int, T *, int, T *, int, void *, size_t *bytes)           \
    ENTRY(name, (int m, int n, int nrhs, T *a, int lda, T *b, int ldb, T *x, int ldx, void *, size_t,        \
           int *iterations, int *info),                                                                      \
          gels(call, m, n, nrhs, MATRIX(T, a), MATRIX(T, b), MATRIX(T, x), iterations))

// Reductions to two and three diagonals

#define GEBRD(name, size, T, Real)                                                                           \
    SIZE(size, m, int m, int n, int *lwork)                                                                  \
    ENTRY(name, (int m, int n, T *a, int lda, Real *d, Real *e, T *tauq, T *taup, T *, int, int *info),      \
          gebrd(call, m, n, MATRIX(T, a), VECTOR(Real, d), VECTOR(Real, e), VECTOR(T, tauq), VECTOR(T,       \
              taup)))

#define ORGBR(name, size, T)                                                                                 \
    SIZE(size, m, cublasSideMode_t, int m, int n, int, const T *, int, const T *, int *lwork)                \
    ENTRY(name, (cublasSideMode_t side, int m, int n, int k, T *a, int lda, const T *tau, T *, int,          \
           int *info),                                                                                       \
          orgbr(call, side, m, n, k, MATRIX(T, a), VECTOR(T, tau)))

#define SYTRD(name, size, T, Real)                                                                           \
    SIZE(size, n, cublasFillMode_t, int n, const T *, int, const Real *, const Real *, const T *,            \
         int *lwork)                                                                                         \
    ENTRY(name, (cublasFillMode_t uplo, int n, T *a, int lda, Real *d, Real *e, T *tau, T *, int,            \
           int *info),                                                                                       \
          sytrd(call, uplo, n, MATRIX(T, a), VECTOR(Real, d), VECTOR(Real, e), VECTOR(T, tau)))

#define ORGTR(name, size, T)                                                                                 \
    SIZE(size, n, cublasFillMode_t, int n, const T *, int, const T *, int *lwork)                            \
    ENTRY(name, (cublasFillMode_t uplo, int n, T *a, int lda, const T *tau, T *, int, int *info),            \
          orgtr(call, uplo, n, MATRIX(T, a), VECTOR(T, tau)))

#define ORMTR(name, size, T)                                                                                 \
    SIZE(size, m, cublasSideMode_t, cublasFillMode_t, cublasOperation_t, int m, int n, const T *, int,       \
         const T *, const T *, int, int *lwork)                                                              \
    ENTRY(name, (cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans, int m, int n, T *a,  \
           int lda, T *tau, T *c, int ldc, T *, int, int *info),                                             \
          ormtr(call, side, uplo, trans, m, n, MATRIX(T, a), VECTOR(T, tau), MATRIX(T, c)))

// Singular values

#define GESVD(name, size, T, Real)                                                                           \
    SIZE(size, m, int m, int n, int *lwork)                                                                  \
    ENTRY(name, (signed char jobu, signed char jobvt, int m, int n, T *a, int lda, Real *s, T *u, int ldu,   \
           T *vt, int ldvt, T *, int, Real *, int *info),                                                    \
          gesvd(call, jobu, jobvt, SVD(T, Real, vt)))

#define XGESVD(name, size)                                                                                   \
    SIZE_64(size, m, cusolverDnParams_t, signed char, signed char, int64_t m, int64_t n, IGNORED_MATRIX,     \
            IGNORED_VECTOR, IGNORED_MATRIX, IGNORED_MATRIX, cudaDataType, SIZES)                             \
    ENTRY_64(name, (cusolverDnParams_t, signed char jobu, signed char jobvt, int64_t m, int64_t n,           \
              TYPED(a), int64_t lda, TYPED(s), TYPED(u), int64_t ldu, TYPED(vt), int64_t ldvt,               \
              cudaDataType compute_type, WORKSPACES, int *info),                                             \
             gesvd(call, jobu, jobvt, ANY_SVD(vt)))

#define GESVDJ(name, size, T, Real)                                                                          \
    SIZE(size, m, cusolverEigMode_t, int, int m, int n, const T *, int, const Real *, const T *, int,        \
         const T *, int, int *lwork, gesvdjInfo_t)                                                           \
    ENTRY(name, (cusolverEigMode_t jobz, int economy, int m, int n, T *a, int lda, Real *s, T *u, int ldu,   \
           T *v, int ldv, T *, int, int *info, gesvdjInfo_t params),                                         \
          gesvdj(call, jobz, economy, SVD(T, Real, v), params))

#define GESVDJ_BATCHED(name, size, T, Real)                                                                  \
    SIZE(size, m, cusolverEigMode_t, int m, int n, const T *, int, const Real *, const T *, int, const T *,  \
         int, int *lwork, gesvdjInfo_t, int)                                                                 \
    ENTRY(name, (cusolverEigMode_t jobz, int m, int n, T *a, int lda, Real *s, T *u, int ldu, T *v,          \
           int ldv, T *, int, int *info, gesvdjInfo_t params, int batches),                                  \
          gesvdj_batched(call, jobz, SVD(T, Real, v), params, batches))

#define GESVDA(name, size, T, Real)                                                                          \
    SIZE(size, m, cusolverEigMode_t, int, int m, int n, const T *, int, long long, const Real *, long long,  \
         const T *, int, long long, const T *, int, long long, int *lwork, int)                              \
    ENTRY(name, (cusolverEigMode_t jobz, int rank, int m, int n, const T *a, int lda, long long a_stride,    \
           Real *s, long long s_stride, T *u, int ldu, long long u_stride, T *v, int ldv,                    \
           long long v_stride, T *, int, int *info, double *residuals, int batches),                         \
          gesvda(call, jobz, rank, ((struct svd){m, n, MATRIX(T, a, STRIDE(a)), VECTOR(Real, s, STRIDE(s)),  \
              MATRIX(T, u, STRIDE(u)), MATRIX(T, v, STRIDE(v))}), VECTOR(double, residuals, ON_HOST),        \
              batches))

#define XGESVDP(name, size)                                                                                  \
    SIZE_64(size, m, cusolverDnParams_t, cusolverEigMode_t, int, int64_t m, int64_t n, IGNORED_MATRIX,       \
            IGNORED_VECTOR, IGNORED_MATRIX, IGNORED_MATRIX, cudaDataType, SIZES)                             \
    ENTRY_64(name, (cusolverDnParams_t, cusolverEigMode_t jobz, int economy, int64_t m, int64_t n,           \
              TYPED(a), int64_t lda, TYPED(s), TYPED(u), int64_t ldu, TYPED(v), int64_t ldv,                 \
              cudaDataType compute_type, WORKSPACES, int *info, double *perturbation),                       \
             gesvdp(call, jobz, economy, ANY_SVD(v), perturbation))

#define XGESVDR(name, size)                                                                                  \
    SIZE_64(size, m, cusolverDnParams_t, signed char, signed char, int64_t m, int64_t n, int64_t, int64_t,   \
            int64_t, IGNORED_MATRIX, IGNORED_VECTOR, IGNORED_MATRIX, IGNORED_MATRIX, cudaDataType, SIZES)    \
    ENTRY_64(name, (cusolverDnParams_t, signed char jobu, signed char jobv, int64_t m, int64_t n,            \
              int64_t rank, int64_t, int64_t, TYPED(a), int64_t lda, TYPED(s), TYPED(u), int64_t ldu,        \
              TYPED(v), int64_t ldv, cudaDataType compute_type, WORKSPACES, int *info),                      \
             gesvdr(call, jobu, jobv, rank, ANY_SVD(v)))

// Eigenvalues

#define SYEVD(name, size, T, Real)                                                                           \
    SIZE(size, n, cusolverEigMode_t, cublasFillMode_t, int n, const T *, int, const Real *, int *lwork)      \
    ENTRY(name, (cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, T *a, int lda, Real *w, T *, int,     \
           int *info),                                                                                       \
          syevd(call, PROBLEM(T, Real), 1))

#define XSYEVD(name, size)                                                                                   \
    SIZE_64(size, n, cusolverDnParams_t, cusolverEigMode_t, cublasFillMode_t, int64_t n, IGNORED_MATRIX,     \
            IGNORED_VECTOR, cudaDataType, SIZES)                                                             \
    ENTRY_64(name, (cusolverDnParams_t, cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n, TYPED(a),  \
              int64_t lda, TYPED(w), cudaDataType compute_type, WORKSPACES, int *info),                      \
             syevd(call, ANY_PROBLEM, 1))

#define XSYEV_BATCHED(name, size)                                                                            \
    SIZE_64(size, n, cusolverDnParams_t, cusolverEigMode_t, cublasFillMode_t, int64_t n, IGNORED_MATRIX,     \
            IGNORED_VECTOR, cudaDataType, SIZES, int64_t)                                                    \
    ENTRY_64(name, (cusolverDnParams_t, cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n, TYPED(a),  \
              int64_t lda, TYPED(w), cudaDataType compute_type, WORKSPACES, int *info, int64_t batches),     \
             syevd(call, ANY_PROBLEM, batches))

#define SYEVDX(name, size, T, Real)                                                                          \
    SIZE(size, n, cusolverEigMode_t, cusolverEigRange_t, cublasFillMode_t, int n, const T *, int, Real,      \
         Real, int, int, int *, const Real *, int *lwork)                                                    \
    ENTRY(name, (cusolverEigMode_t jobz, cusolverEigRange_t range, cublasFillMode_t uplo, int n, T *a,       \
           int lda, Real vl, Real vu, int il, int iu, int *meig, Real *w, T *, int, int *info),              \
          syevdx(call, PROBLEM(T, Real), SELECTION(int, &vl, &vu)))

#define XSYEVDX(name, size)                                                                                  \
    SIZE_64(size, n, cusolverDnParams_t, cusolverEigMode_t, cusolverEigRange_t, cublasFillMode_t,            \
            int64_t n, IGNORED_MATRIX, void *, void *, int64_t, int64_t, int64_t *, IGNORED_VECTOR,          \
            cudaDataType, SIZES)                                                                             \
    ENTRY_64(name, (cusolverDnParams_t, cusolverEigMode_t jobz, cusolverEigRange_t range,                    \
              cublasFillMode_t uplo, int64_t n, TYPED(a), int64_t lda, void *vl, void *vu, int64_t il,       \
              int64_t iu, int64_t *meig, TYPED(w), cudaDataType compute_type, WORKSPACES, int *info),        \
             syevdx(call, ANY_PROBLEM, SELECTION(int64_t, vl, vu)))

#define SYEVJ(name, size, T, Real)                                                                           \
    SIZE(size, n, cusolverEigMode_t, cublasFillMode_t, int n, const T *, int, const Real *, int *lwork,      \
         syevjInfo_t)                                                                                        \
    ENTRY(name, (cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, T *a, int lda, Real *w, T *, int,     \
           int *info, syevjInfo_t params),                                                                   \
          syevj(call, PROBLEM(T, Real), params))

#define SYEVJ_BATCHED(name, size, T, Real)                                                                   \
    SIZE(size, n, cusolverEigMode_t, cublasFillMode_t, int n, const T *, int, const Real *, int *lwork,      \
         syevjInfo_t, int)                                                                                   \
    ENTRY(name, (cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, T *a, int lda, Real *w, T *, int,     \
           int *info, syevjInfo_t params, int batches),                                                      \
          syevj_batched(call, PROBLEM(T, Real), params, batches))

#define SYGVD(name, size, T, Real)                                                                           \
    SIZE(size, n, cusolverEigType_t, cusolverEigMode_t, cublasFillMode_t, int n, const T *, int, const T *,  \
         int, const Real *, int *lwork)                                                                      \
    ENTRY(name, (cusolverEigType_t itype, cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, T *a,        \
           int lda, T *b, int ldb, Real *w, T *, int, int *info),                                            \
          syevd(call, GENERALISED(T, Real), 1))

#define SYGVDX(name, size, T, Real)                                                                          \
    SIZE(size, n, cusolverEigType_t, cusolverEigMode_t, cusolverEigRange_t, cublasFillMode_t, int n,         \
         const T *, int, const T *, int, Real, Real, int, int, int *, const Real *, int *lwork)              \
    ENTRY(name, (cusolverEigType_t itype, cusolverEigMode_t jobz, cusolverEigRange_t range,                  \
           cublasFillMode_t uplo, int n, T *a, int lda, T *b, int ldb, Real vl, Real vu, int il, int iu,     \
           int *meig, Real *w, T *, int, int *info),                                                         \
          syevdx(call, GENERALISED(T, Real), SELECTION(int, &vl, &vu)))

#define SYGVJ(name, size, T, Real)                                                                           \
    SIZE(size, n, cusolverEigType_t, cusolverEigMode_t, cublasFillMode_t, int n, const T *, int, const T *,  \
         int, const Real *, int *lwork, syevjInfo_t)                                                         \
    ENTRY(name, (cusolverEigType_t itype, cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, T *a,        \
           int lda, T *b, int ldb, Real *w, T *, int, int *info, syevjInfo_t params),                        \
          syevj(call, GENERALISED(T, Real), params))

#define XGEEV(name, size)                                                                                    \
    SIZE_64(size, n, cusolverDnParams_t, cusolverEigMode_t, cusolverEigMode_t, int64_t n, IGNORED_MATRIX,    \
            IGNORED_VECTOR, IGNORED_MATRIX, IGNORED_MATRIX, cudaDataType, SIZES)                             \
    ENTRY_64(name, (cusolverDnParams_t, cusolverEigMode_t jobvl, cusolverEigMode_t jobvr, int64_t n,         \
              TYPED(a), int64_t lda, TYPED(w), TYPED(vl), int64_t ldvl, TYPED(vr), int64_t ldvr,             \
              cudaDataType compute_type, WORKSPACES, int *info),                                             \
             geev(call, jobvl, jobvr, n, ANY_MATRIX(a), ANY_VECTOR(w), ANY_MATRIX(vl), ANY_MATRIX(vr)))
