// Cholesky's factorisation, and the inverse of a triangle.
#include "rocsolver/forwarding.h"

enum { A, B };

static int64_t factor(const struct job *, const struct matrix *x) {
    struct matrix a = x[A];
    int64_t info = LAPACK(POTRF, a.type, &a.triangle, &a.rows, AND_LEADING(a));
    // OpenBLAS takes a NaN for a positive number.
    for (int64_t i = 0; i < (info ? info - 1 : a.rows); i++)
        if (isnan(creal(element(a, i, i))))
            return i + 1;
    return info;
}

int potrf(struct call call, int uplo, int64_t n, struct array a, int64_t batches) {
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(n, n >= 0);
    return submit(call, (struct job){factor, {TRIANGLE(a, UPDATED, n, uplo)}, forward_potrf}, batches);
}

static int64_t solve(const struct job *, const struct matrix *x) {
    struct matrix a = x[A], b = x[B];
    return LAPACK(POTRS, a.type, &a.triangle, &a.rows, &b.columns, AND_LEADING(a), AND_LEADING(b));
}

int potrs(struct call call, int uplo, int64_t n, int64_t nrhs, struct array a, struct array b,
          int64_t batches) {
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(n, n >= 0);
    CHECK(nrhs, nrhs >= 0);
    struct job job = {solve,
                      {TRIANGLE(a, READ, n, uplo), OPERAND(b, UPDATED, n, nrhs)},
                      forward_potrs,
                      .shares_info = true};
    return submit(call, job, batches);
}

static int64_t invert(const struct job *, const struct matrix *x) {
    struct matrix a = x[A];
    return LAPACK(POTRI, a.type, &a.triangle, &a.rows, AND_LEADING(a));
}

int potri(struct call call, int uplo, int64_t n, struct array a) {
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(n, n >= 0);
    return submit(call, (struct job){invert, {TRIANGLE(a, UPDATED, n, uplo)}, forward_potri}, 1);
}

static int64_t invert_triangle(const struct job *job, const struct matrix *x) {
    struct matrix a = x[A];
    return LAPACK(TRTRI, a.type, &a.triangle, &job->diag, &a.rows, AND_LEADING(a));
}

int trtri(struct call call, int uplo, int diag, int64_t n, struct array a) {
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(diag, diag == DIAGONAL_NON_UNIT || diag == DIAGONAL_UNIT);
    CHECK(n, n >= 0);
    struct job job = {invert_triangle,
                      {TRIANGLE(a, UPDATED, n, uplo)},
                      forward_trtri,
                      .diag = diag == DIAGONAL_UNIT ? 'U' : 'N'};
    return submit(call, job, 1);
}
