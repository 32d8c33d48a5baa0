// cuSOLVER's dense routines, each written once for every type and for both widths of integer.
#pragma once

#include "call.h"

// Checks the handle, and gives this thread a context if it has none.
int handle_use(cusolverDnHandle_t handle);

// lu.c. Pivots whose base is null mean no pivoting.

int getrf(struct call call, int64_t m, int64_t n, struct array a, struct array pivots);
int getrs(struct call call, int trans, int64_t n, int64_t nrhs, struct array a, struct array pivots,
          struct array b);
int gesv(struct call call, int64_t n, int64_t nrhs, struct array a, struct array pivots, struct array b,
         struct array x, int *iterations);
int sytrf(struct call call, int uplo, int64_t n, struct array a, struct array pivots);
int sytrs(struct call call, int uplo, int64_t n, int64_t nrhs, struct array a, struct array pivots,
          struct array b);
int sytri(struct call call, int uplo, int64_t n, struct array a, struct array pivots);

// cholesky.c

int potrf(struct call call, int uplo, int64_t n, struct array a, int64_t batches);
int potrs(struct call call, int uplo, int64_t n, int64_t nrhs, struct array a, struct array b,
          int64_t batches);
int potri(struct call call, int uplo, int64_t n, struct array a);
int trtri(struct call call, int uplo, int diag, int64_t n, struct array a);

// householder.c

int geqrf(struct call call, int64_t m, int64_t n, struct array a, struct array tau);
int orgqr(struct call call, int64_t m, int64_t n, int64_t k, struct array a, struct array tau);
int ormqr(struct call call, int side, int trans, int64_t m, int64_t n, int64_t k, struct array a,
          struct array tau, struct array c);
int gels(struct call call, int64_t m, int64_t n, int64_t nrhs, struct array a, struct array b, struct array x,
         int *iterations);
int gebrd(struct call call, int64_t m, int64_t n, struct array a, struct array d, struct array e,
          struct array tauq, struct array taup);
int orgbr(struct call call, int side, int64_t m, int64_t n, int64_t k, struct array a, struct array tau);
int sytrd(struct call call, int uplo, int64_t n, struct array a, struct array d, struct array e,
          struct array tau);
int orgtr(struct call call, int uplo, int64_t n, struct array a, struct array tau);
int ormtr(struct call call, int side, int uplo, int trans, int64_t m, int64_t n, struct array a,
          struct array tau, struct array c);

// svd.c

struct svd {
    int64_t m, n;
    struct array a, s, u, v;
};

// Of these, only gesvd gives the adjoint of V.
int gesvd(struct call call, char jobu, char jobvt, struct svd svd);
int gesvdj(struct call call, int jobz, bool economy, struct svd svd, struct jacobi *params);
int gesvdj_batched(struct call call, int jobz, struct svd svd, struct jacobi *params, int64_t batches);
int gesvda(struct call call, int jobz, int64_t rank, struct svd svd, struct array residuals, int64_t batches);
int gesvdp(struct call call, int jobz, bool economy, struct svd svd, double *perturbation);
int gesvdr(struct call call, char jobu, char jobv, int64_t rank, struct svd svd);

// eigen.c

// A x = w x, or, if b has a name, the generalised problem of that `itype`.
struct eigenproblem {
    int itype, jobz, uplo;
    int64_t n;
    struct array a, b, w;
};

// Which eigenvalues are wanted. The bounds and the count are on the host.
struct selection {
    int range;
    const void *vl, *vu;
    int64_t il, iu;
    struct array count;
};

int syevd(struct call call, struct eigenproblem problem, int64_t batches);
int syevdx(struct call call, struct eigenproblem problem, struct selection selection);
int syevj(struct call call, struct eigenproblem problem, struct jacobi *params);
int syevj_batched(struct call call, struct eigenproblem problem, struct jacobi *params, int64_t batches);
int geev(struct call call, int jobvl, int jobvr, int64_t n, struct array a, struct array w, struct array vl,
         struct array vr);
