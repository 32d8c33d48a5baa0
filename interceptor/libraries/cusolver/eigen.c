// Eigenproblems. Every symmetric or Hermitian one is solved whole, by divide and conquer.
#include "../base/scalar.h"
#include "rocsolver/forwarding.h"

enum { A, W, B, FOUND };

static int64_t diagonalise(const struct job *job, struct matrix a, struct matrix b, struct matrix values) {
    const void *real_work = IF_COMPLEX(a.type, REAL_WORK);
    if (!job->itype)
        return LAPACK(SYEVD, a.type, &job->right_vectors, &job->uplo, &a.rows, AND_LEADING(a), values.data,
                      WORK, real_work, INTEGER_WORK);
    return LAPACK(SYGVD, a.type, &job->itype, &job->right_vectors, &job->uplo, &a.rows, AND_LEADING(a),
                  AND_LEADING(b), values.data, WORK, real_work, INTEGER_WORK);
}

static int64_t count_up_to(double bound, struct matrix values) {
    int64_t count = 0;
    while (count < values.rows && creal(element(values, count, 0)) <= bound)
        count++;
    return count;
}

static int64_t solve_symmetric(const struct job *job, const struct matrix *x) {
    struct matrix a = x[A];
    int64_t n = a.rows, first = job->first, count = job->count;
    keep_problem(job, a, x[B]);
    REQUIRE_OR(is_finite(triangle_of(a, job->uplo)) && is_finite(x[B]), NOT_CONVERGED);
    SCOPED struct matrix values = new_matrix(x[W].type, n, 1);
    REQUIRE_OR(values.data, NO_MEMORY);
    int64_t info = diagonalise(job, a, x[B], values);
    if (job->itype && info > n)  // B is not positive definite.
        return job->jacobi ? info - n : info;
    if (info)
        return info == NO_MEMORY ? info : NOT_CONVERGED;
    if (x[FOUND].data) {
        first = count_up_to(job->lower, values);
        count = count_up_to(job->upper, values) - first;
        set_element(x[FOUND], 0, 0, count);
    }
    copy_matrix(block_of(x[W], 0, 0, count, 1), block_of(values, first, 0, count, 1));
    if (first && job->right_vectors == 'V')
        copy_matrix(block_of(a, 0, 0, n, count), block_of(a, 0, first, n, count));
    return 0;
}

static struct matrix hermitian_from(struct matrix half, char uplo) {
    struct matrix whole = new_matrix(half.type, half.rows, half.rows);
    half.triangle = uplo;
    if (whole.data)
        FOR_EACH_ELEMENT(i, j, half) {
            double complex value = i == j ? creal(element(half, i, j)) : element(half, i, j);
            set_element(whole, i, j, value);
            set_element(whole, j, i, conj(value));
        }
    return whole;
}

// Solves a Jacobi routine's problem again, now with vectors in any case.
static double measure(const struct job *job, struct matrix half_of_a, struct matrix half_of_b) {
    SCOPED struct matrix a = hermitian_from(half_of_a, job->uplo);
    SCOPED struct matrix b = hermitian_from(half_of_b, job->uplo);
    SCOPED struct matrix vectors = clone_matrix(half_of_a);
    SCOPED struct matrix factor = clone_matrix(half_of_b);
    SCOPED struct matrix values = new_matrix(facts_of(a.type).real, a.rows, 1);
    struct job with_vectors = *job;
    with_vectors.right_vectors = 'V';
    if (!a.data || !b.data || !vectors.data || !factor.data || !values.data || !is_finite(a) ||
        !is_finite(b) || diagonalise(&with_vectors, vectors, factor, values))
        return NAN;
    if (job->itype != 2)
        return distance_from_diagonal(vectors, a, vectors, values);
    // In A B x = w x, it is B X that makes A diagonal.
    SCOPED struct matrix basis = precise_product(b, vectors);
    return distance_from_diagonal(basis, a, basis, values);
}

static int describe(struct call call, struct eigenproblem problem, struct job *job) {
    int itype = problem.itype, jobz = problem.jobz, uplo = problem.uplo;
    int64_t n = problem.n;
    if (problem.b.name)
        CHECK(itype, itype >= 1 && itype <= 3);
    CHECK(jobz, is_eig_mode(jobz));
    CHECK(uplo, is_fill_mode(uplo));
    CHECK(n, n >= 0);
    problem.a.stride = problem.a.leading * n, problem.w.stride = n;
    *job = (struct job){solve_symmetric,
                        {OPERAND(problem.a, jobz == VECTORS ? UPDATED : READ, n, n),
                         OPERAND(problem.w, WRITTEN, n, 1, .contents = REALS),
                         TRIANGLE(problem.b, itype ? UPDATED : UNUSED, n, uplo)},
                        itype ? NULL : forward_syevd,
                        .uplo = letter_of_fill(uplo),
                        .right_vectors = jobz == VECTORS ? 'V' : 'N',
                        .itype = itype,
                        .count = n};
    return SUCCESS;
}

int syevd(struct call call, struct eigenproblem problem, int64_t batches) {
    struct job job;
    TRY(describe(call, problem, &job));
    return submit(call, job, batches);
}

static int select_by_values(struct call call, struct selection selection, struct job *job) {
    int w_type = job->operands[W].array.type;
    CHECK(w_type, w_type == R_32F || w_type == R_64F);
    CHECK(vl, selection.vl && selection.vu);
    double vl = scalar_at(selection.vl, w_type, POINTER_MODE_HOST).real;
    double vu = scalar_at(selection.vu, w_type, POINTER_MODE_HOST).real;
    CHECK(vu, vl < vu);
    job->lower = vl, job->upper = vu;
    job->operands[W].access = UPDATED;  // How much of it is written is not yet known.
    job->operands[FOUND] = (struct operand)OPERAND(selection.count, WRITTEN, 1, 1, .contents = ANY_TYPE);
    return SUCCESS;
}

int syevdx(struct call call, struct eigenproblem problem, struct selection selection) {
    struct job job;
    TRY(describe(call, problem, &job));
    int range = selection.range;
    int64_t n = problem.n, il = selection.il, iu = selection.iu;
    void *meig = selection.count.base;
    CHECK(range, range >= RANGE_ALL && range <= RANGE_VALUES);
    CHECK(meig, meig);
    if (range == RANGE_VALUES)
        return select_by_values(call, selection, &job) ?: submit(call, job, 1);
    if (range == RANGE_INDICES) {
        CHECK(il, il >= 1 && (il <= n || il == 1));
        CHECK(iu, iu <= n && (iu >= il || iu == n));
        job.first = il - 1, job.operands[W].rows = job.count = iu - il + 1;
    }
    set_element((struct matrix){.data = meig, .type = selection.count.type}, 0, 0, job.count);
    return submit(call, job, 1);
}

static int submit_jacobi(struct call call, struct eigenproblem problem, struct jacobi *params,
                         int64_t batches, bool is_batched) {
    struct job job;
    TRY(describe(call, problem, &job));
    CHECK(params, is_jacobi(params));
    job.unconverged_info = problem.n + 1;
    job.jacobi = is_batched ? NULL : params, job.measure = measure;
    params->was_batched = is_batched;
    return submit(call, job, batches);
}

int syevj(struct call call, struct eigenproblem problem, struct jacobi *params) {
    return submit_jacobi(call, problem, params, 1, false);
}

int syevj_batched(struct call call, struct eigenproblem problem, struct jacobi *params, int64_t batches) {
    return submit_jacobi(call, problem, params, batches, true);
}

// Matrices without symmetry

enum { LEFT_VECTORS = 2, RIGHT_VECTORS };

static int64_t solve_general(const struct job *job, const struct matrix *x) {
    struct matrix a = x[A], w = x[W], left = x[LEFT_VECTORS], right = x[RIGHT_VECTORS];
    int64_t n = a.rows;
    REQUIRE_OR(is_finite(a), NOT_CONVERGED);
    left.leading = right.leading = a.leading;
    // For a real matrix, the real and the imaginary parts of the eigenvalues. Otherwise, a workspace.
    SCOPED struct matrix reals = new_matrix(facts_of(a.type).real, n, 2);
    REQUIRE_OR(reals.data, NO_MEMORY);
    bool is_real = !is_complex(a.type);
    int64_t info =
        LAPACK(GEEV, a.type, &job->left_vectors, &job->right_vectors, &n, AND_LEADING(a),
               is_real ? reals.data : w.data, is_real ? block_of(reals, 0, 1, n, 1).data : NO_ARGUMENT,
               AND_LEADING(left), AND_LEADING(right), WORK, IF_COMPLEX(a.type, reals.data));
    if (info)
        return info == NO_MEMORY ? info : NOT_CONVERGED;
    for (int64_t i = 0; is_real && i < n; i++) {
        double real = creal(element(reals, i, 0)), imaginary = creal(element(reals, i, 1));
        set_element(w, i, 0, __builtin_complex(real, imaginary));
        if (!is_complex(w.type))
            set_element(w, n + i, 0, imaginary);
    }
    return 0;
}

int geev(struct call call, int jobvl, int jobvr, int64_t n, struct array a, struct array w, struct array vl,
         struct array vr) {
    CHECK(jobvl, is_eig_mode(jobvl));
    CHECK(jobvr, is_eig_mode(jobvr));
    CHECK(n, n >= 0 && n <= INT64_MAX / 2);
    bool is_split = !is_complex(a.type) && w.type == a.type;
    if (!is_split)
        TRY(check_type(call, "w", w.type, facts_of(a.type).real == R_32F ? C_32F : C_64F));
    struct job job = {
        solve_general,
        {OPERAND(a, READ, n, n), OPERAND(w, WRITTEN, is_split ? 2 * n : n, 1, .contents = ANY_TYPE),
         OPERAND(vl, jobvl == VECTORS ? WRITTEN : UNUSED, n, n),
         OPERAND(vr, jobvr == VECTORS ? WRITTEN : UNUSED, n, n)},
        .unconverged_info = n,
        .left_vectors = jobvl == VECTORS ? 'V' : 'N',
        .right_vectors = jobvr == VECTORS ? 'V' : 'N'};
    return submit(call, job, 1);
}
