// Householder's reflections: QR, least squares, and the reductions to two and three diagonals.
#include "rocsolver/forwarding.h"

enum { A, TAU, C };

static int64_t factor_qr(const struct job *, const struct matrix *x) {
    struct matrix a = x[A];
    return LAPACK(GEQRF, a.type, &a.rows, &a.columns, AND_LEADING(a), x[TAU].data, WORK);
}

int geqrf(struct call call, int64_t m, int64_t n, struct array a, struct array tau) {
    CHECK(m, m >= 0);
    CHECK(n, n >= 0);
    struct job job = {
        factor_qr, {OPERAND(a, UPDATED, m, n), OPERAND(tau, WRITTEN, MIN(m, n), 1)}, forward_geqrf};
    return submit(call, job, 1);
}

static int64_t form_q(const struct job *, const struct matrix *x) {
    struct matrix a = x[A];
    return LAPACK(ORGQR, a.type, &a.rows, &a.columns, &x[TAU].rows, AND_LEADING(a), x[TAU].data, WORK);
}

int orgqr(struct call call, int64_t m, int64_t n, int64_t k, struct array a, struct array tau) {
    CHECK(m, m >= 0);
    CHECK(n, n >= 0 && n <= m);
    CHECK(k, k >= 0 && k <= n);
    return submit(
        call, (struct job){form_q, {OPERAND(a, UPDATED, m, n), OPERAND(tau, READ, k, 1)}, forward_orgqr}, 1);
}

// For a product with Q, which can be conjugated only together with its transposition.
static int check_product(struct call call, int side, int trans, int64_t m, int64_t n, int type) {
    CHECK(side, is_side(side));
    CHECK(trans, is_operation(trans));
    CHECK(trans, trans != OP_T || !is_complex(type));
    CHECK(m, m >= 0);
    CHECK(n, n >= 0);
    return SUCCESS;
}

static int64_t apply_q(const struct job *job, const struct matrix *x) {
    struct matrix a = x[A], c = x[C];
    return LAPACK(ORMQR, a.type, &job->side, &job->trans, &c.rows, &c.columns, &a.columns, AND_LEADING(a),
                  x[TAU].data, AND_LEADING(c), WORK);
}

int ormqr(struct call call, int side, int trans, int64_t m, int64_t n, int64_t k, struct array a,
          struct array tau, struct array c) {
    TRY(check_product(call, side, trans, m, n, a.type));
    int64_t order = side == SIDE_LEFT ? m : n;
    CHECK(k, k >= 0 && k <= (side == SIDE_LEFT ? m : n));
    struct job job = {apply_q,
                      {OPERAND(a, READ, order, k), OPERAND(tau, READ, k, 1), OPERAND(c, UPDATED, m, n)},
                      forward_ormqr,
                      .side = side == SIDE_LEFT ? 'L' : 'R',
                      .trans = letter_of_operation(trans, a.type)};
    return submit(call, job, 1);
}

static int64_t fit(const struct job *, const struct matrix *operands) {
    struct matrix a = operands[0], b = operands[1], x = operands[2];
    int64_t info =
        LAPACK(GELS, a.type, "N", &a.rows, &a.columns, &b.columns, AND_LEADING(a), AND_LEADING(b), WORK);
    FOR_EACH_ELEMENT(i, j, x)
        set_element(x, i, j, info ? NAN : element(b, i, j));
    return info;
}

// It factorises in the main precision, which leaves nothing to refine.
int gels(struct call call, int64_t m, int64_t n, int64_t nrhs, struct array a, struct array b, struct array x,
         int *iterations) {
    CHECK(m, m >= 0);
    CHECK(n, n >= 0 && n <= m);
    CHECK(nrhs, nrhs >= 0);
    SET_OPTIONAL(iterations, 0);
    struct job job = {fit, {OPERAND(a, READ, m, n), OPERAND(b, READ, m, nrhs), OPERAND(x, WRITTEN, n, nrhs)}};
    return submit(call, job, 1);
}

// The reductions

enum { DIAGONAL = 2, OFF_DIAGONAL, SECOND_TAU };

#define DIAGONALS(n)                                                                                         \
    OPERAND(d, WRITTEN, n, 1, .contents = REALS), OPERAND(e, WRITTEN, MAX(n - 1, 0), 1, .contents = REALS)

static int64_t bidiagonalise(const struct job *, const struct matrix *x) {
    struct matrix a = x[A];
    return LAPACK(GEBRD, a.type, &a.rows, &a.columns, AND_LEADING(a), x[DIAGONAL].data, x[OFF_DIAGONAL].data,
                  x[TAU].data, x[SECOND_TAU].data, WORK);
}

int gebrd(struct call call, int64_t m, int64_t n, struct array a, struct array d, struct array e,
          struct array tauq, struct array taup) {
    CHECK(m, m >= 0);
    CHECK(n, n >= 0 && n <= m);
    struct job job = {bidiagonalise,
                      {OPERAND(a, UPDATED, m, n), OPERAND(tauq, WRITTEN, n, 1), DIAGONALS(n),
                       OPERAND(taup, WRITTEN, n, 1)}};
    return submit(call, job, 1);
}

static int64_t form_bidiagonal_factor(const struct job *job, const struct matrix *x) {
    struct matrix a = x[A];
    return LAPACK(ORGBR, a.type, &job->side, &a.rows, &a.columns, &job->k, AND_LEADING(a), x[TAU].data, WORK);
}

int orgbr(struct call call, int side, int64_t m, int64_t n, int64_t k, struct array a, struct array tau) {
    CHECK(side, is_side(side));
    CHECK(m, m >= 0);
    CHECK(k, k >= 0);
    if (side == SIDE_LEFT)
        CHECK(n, n <= m && (n == m || n >= k));
    else
        CHECK(n, n >= m && (n == m || m >= k));
    struct job job = {form_bidiagonal_factor,
                      {OPERAND(a, UPDATED, m, n), OPERAND(tau, READ, MIN(side == SIDE_LEFT ? m : n, k), 1)},
                      .side = side == SIDE_LEFT ? 'Q' : 'P',
                      .k = k};
    return submit(call, job, 1);
}

static int64_t tridiagonalise(const struct job *, const struct matrix *x) {
    struct matrix a = x[A];
    return LAPACK(SYTRD, a.type, &a.triangle, &a.rows, AND_LEADING(a), x[DIAGONAL].data, x[OFF_DIAGONAL].data,
                  x[TAU].data, WORK);
}

int sytrd(struct call call, int uplo, int64_t n, struct array a, struct array d, struct array e,
          struct array tau) {
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(n, n >= 0);
    struct job job = {tridiagonalise,
                      {TRIANGLE(a, UPDATED, n, uplo), OPERAND(tau, WRITTEN, MAX(n - 1, 0), 1), DIAGONALS(n)}};
    return submit(call, job, 1);
}

static int64_t form_tridiagonal_q(const struct job *job, const struct matrix *x) {
    struct matrix a = x[A];
    return LAPACK(ORGTR, a.type, &job->uplo, &a.rows, AND_LEADING(a), x[TAU].data, WORK);
}

int orgtr(struct call call, int uplo, int64_t n, struct array a, struct array tau) {
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(n, n >= 0);
    struct job job = {form_tridiagonal_q,
                      {OPERAND(a, UPDATED, n, n), OPERAND(tau, READ, MAX(n - 1, 0), 1)},
                      .uplo = letter_of_fill(uplo)};
    return submit(call, job, 1);
}

static int64_t apply_tridiagonal_q(const struct job *job, const struct matrix *x) {
    struct matrix a = x[A], c = x[C];
    return LAPACK(ORMTR, a.type, &job->side, &a.triangle, &job->trans, &c.rows, &c.columns, AND_LEADING(a),
                  x[TAU].data, AND_LEADING(c), WORK);
}

int ormtr(struct call call, int side, int uplo, int trans, int64_t m, int64_t n, struct array a,
          struct array tau, struct array c) {
    CHECK(uplo, is_fill_mode(uplo));
    TRY(check_product(call, side, trans, m, n, a.type));
    int64_t order = side == SIDE_LEFT ? m : n;
    struct job job = {
        apply_tridiagonal_q,
        {TRIANGLE(a, READ, order, uplo), OPERAND(tau, READ, MAX(order - 1, 0), 1), OPERAND(c, UPDATED, m, n)},
        .side = side == SIDE_LEFT ? 'L' : 'R',
        .trans = letter_of_operation(trans, a.type)};
    return submit(call, job, 1);
}
