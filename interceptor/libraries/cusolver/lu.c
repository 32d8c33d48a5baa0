// Elimination with pivots: LU, and LDL for symmetric matrices.
#include "rocsolver/forwarding.h"

enum { A, PIVOTS, B, X };

#define PIVOTS_OPERAND(how, count) OPERAND(pivots, pivots.base ? how : UNUSED, count, 1, .contents = ANY_TYPE)

// As LAPACK takes them. Without any, each row stays in its place.
static struct matrix widened(struct matrix pivots, int64_t count) {
    struct matrix wide = new_matrix(R_64I, count, 1);
    for (int64_t i = 0; wide.data && i < count; i++)
        ((int64_t *)wide.data)[i] = !pivots.data           ? i + 1
                                    : pivots.type == R_32I ? ((int32_t *)pivots.data)[i]
                                                           : ((int64_t *)pivots.data)[i];
    return wide;
}

// LAPACK would follow a wrong one out of the matrix. In LDL, two negative ones mark a block of 2 by 2.
static bool are_valid(struct matrix wide, bool has_blocks) {
    const int64_t *pivots = wide.data;
    for (int64_t i = 0, n = wide.rows; i < n; i++) {
        bool is_block = has_blocks && pivots[i] < 0 && i + 1 < n && pivots[i + 1] == pivots[i];
        if (is_block ? pivots[i++] < -n : pivots[i] < 1 || pivots[i] > n)
            return false;
    }
    return true;
}

// LAPACK has no LU without pivoting. This one halves the matrix, so that most of the work is products.
static int64_t eliminate(struct matrix a) {
    int64_t m = a.rows, n = a.columns, half = MAX(MIN(m, n) / 2, 1);
    if (!m || !n)
        return 0;
    if (m == 1 || n == 1) {
        double complex pivot = element(a, 0, 0);
        for (int64_t i = 1; i < m && pivot != 0; i++)
            set_element(a, i, 0,
                        is_complex(a.type) ? element(a, i, 0) / pivot : element(a, i, 0) / creal(pivot));
        return pivot == 0;
    }
    struct matrix upper = block_of(a, 0, half, half, n - half),
                  rest = block_of(a, half, half, m - half, n - half);
    int64_t early = eliminate(block_of(a, 0, 0, m, half));
    substitute('L', a, upper);
    multiply(-1, block_of(a, half, 0, m - half, half), upper, 1, rest);
    int64_t late = eliminate(rest);
    return early ?: late ? half + late : 0;
}

static int64_t factor_lu(const struct job *, const struct matrix *x) {
    struct matrix a = x[A];
    if (!x[PIVOTS].data)
        return eliminate(a);
    SCOPED struct matrix pivots = new_matrix(R_64I, x[PIVOTS].rows, 1);
    REQUIRE_OR(pivots.data, NO_MEMORY);
    // OpenBLAS's own getrf skips a subnormal pivot, and takes more stack than a thread may have.
    int64_t info = LAPACK(GETRF2, a.type, &a.rows, &a.columns, AND_LEADING(a), pivots.data);
    copy_matrix(x[PIVOTS], pivots);
    return info;
}

int getrf(struct call call, int64_t m, int64_t n, struct array a, struct array pivots) {
    CHECK(m, m >= 0);
    CHECK(n, n >= 0);
    struct job job = {
        factor_lu, {OPERAND(a, UPDATED, m, n), PIVOTS_OPERAND(WRITTEN, MIN(m, n))}, forward_getrf};
    return submit(call, job, 1);
}

static int64_t solve_lu(const struct job *job, const struct matrix *x) {
    struct matrix a = x[A], b = x[B];
    SCOPED struct matrix pivots = widened(x[PIVOTS], a.rows);
    REQUIRE_OR(pivots.data, NO_MEMORY);
    REQUIRE_OR(are_valid(pivots, false), INVALID_PIVOTS);
    return LAPACK(GETRS, a.type, &job->trans, &a.rows, &b.columns, AND_LEADING(a), pivots.data,
                  AND_LEADING(b));
}

int getrs(struct call call, int trans, int64_t n, int64_t nrhs, struct array a, struct array pivots,
          struct array b) {
    CHECK(trans, is_operation(trans));
    CHECK(n, n >= 0);
    CHECK(nrhs, nrhs >= 0);
    struct job job = {solve_lu,
                      {OPERAND(a, READ, n, n), PIVOTS_OPERAND(READ, n), OPERAND(b, UPDATED, n, nrhs)},
                      forward_getrs,
                      .trans = letter_of_operation(trans, a.type)};
    return submit(call, job, 1);
}

// Even a singular matrix gets its division, so that the solution does not look like one.
static int64_t solve_system(const struct job *job, const struct matrix *x) {
    int64_t info = factor_lu(job, x);
    if (info < 0)
        return info;
    copy_matrix(x[X], x[B]);
    return solve_lu(job, (struct matrix[]){x[A], x[PIVOTS], x[X]}) ?: info;
}

// It factorises in the main precision, which leaves nothing to refine.
int gesv(struct call call, int64_t n, int64_t nrhs, struct array a, struct array pivots, struct array b,
         struct array x, int *iterations) {
    CHECK(n, n >= 0);
    CHECK(nrhs, nrhs >= 0);
    SET_OPTIONAL(iterations, 0);
    struct job job = {solve_system,
                      {OPERAND(a, READ, n, n), OPERAND(pivots, WRITTEN, n, 1, .contents = ANY_TYPE),
                       OPERAND(b, READ, n, nrhs), OPERAND(x, WRITTEN, n, nrhs)},
                      .trans = 'N'};
    return submit(call, job, 1);
}

// Without pivoting, L and D are the lower triangle of LU. An upper triangle is eliminated from its far end.
static int64_t eliminate_symmetric(struct matrix a) {
    SCOPED struct matrix full = new_matrix(a.type, a.rows, a.rows);
    REQUIRE_OR(full.data, NO_MEMORY);
    int64_t start = a.triangle == 'U' ? a.rows - 1 : 0, step = a.triangle == 'U' ? -1 : 1;
    FOR_EACH_ELEMENT(i, j, a) {
        set_element(full, start + step * i, start + step * j, element(a, i, j));
        set_element(full, start + step * j, start + step * i, element(a, i, j));
    }
    int64_t info = eliminate(full);
    FOR_EACH_ELEMENT(i, j, a)
        set_element(a, i, j, element(full, start + step * i, start + step * j));
    return info ? start + step * (info - 1) + 1 : 0;
}

static int64_t factor_ldl(const struct job *, const struct matrix *x) {
    struct matrix a = x[A];
    if (!x[PIVOTS].data)
        return eliminate_symmetric(a);
    SCOPED struct matrix pivots = new_matrix(R_64I, a.rows, 1);
    REQUIRE_OR(pivots.data, NO_MEMORY);
    int64_t info = LAPACK(SYTRF, a.type, &a.triangle, &a.rows, AND_LEADING(a), pivots.data, WORK);
    copy_matrix(x[PIVOTS], pivots);
    return info;
}

int sytrf(struct call call, int uplo, int64_t n, struct array a, struct array pivots) {
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(n, n >= 0);
    return submit(call, (struct job){factor_ldl, {TRIANGLE(a, UPDATED, n, uplo), PIVOTS_OPERAND(WRITTEN, n)}},
                  1);
}

static int64_t solve_ldl(const struct job *, const struct matrix *x) {
    struct matrix a = x[A], b = x[B];
    SCOPED struct matrix pivots = widened(x[PIVOTS], a.rows);
    REQUIRE_OR(pivots.data, NO_MEMORY);
    REQUIRE_OR(are_valid(pivots, true), INVALID_PIVOTS);
    return LAPACK(SYTRS, a.type, &a.triangle, &a.rows, &b.columns, AND_LEADING(a), pivots.data,
                  AND_LEADING(b));
}

int sytrs(struct call call, int uplo, int64_t n, int64_t nrhs, struct array a, struct array pivots,
          struct array b) {
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(n, n >= 0);
    CHECK(nrhs, nrhs >= 0);
    struct job job = {solve_ldl,
                      {TRIANGLE(a, READ, n, uplo), PIVOTS_OPERAND(READ, n), OPERAND(b, UPDATED, n, nrhs)}};
    return submit(call, job, 1);
}

static int64_t invert_ldl(const struct job *, const struct matrix *x) {
    struct matrix a = x[A];
    SCOPED struct matrix pivots = widened(x[PIVOTS], a.rows);
    SCOPED struct matrix work = new_matrix(a.type, a.rows, 2);
    REQUIRE_OR(pivots.data && work.data, NO_MEMORY);
    REQUIRE_OR(are_valid(pivots, true), INVALID_PIVOTS);
    return LAPACK(SYTRI, a.type, &a.triangle, &a.rows, AND_LEADING(a), pivots.data, work.data);
}

int sytri(struct call call, int uplo, int64_t n, struct array a, struct array pivots) {
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(n, n >= 0);
    return submit(call, (struct job){invert_ldl, {TRIANGLE(a, UPDATED, n, uplo), PIVOTS_OPERAND(READ, n)}},
                  1);
}
