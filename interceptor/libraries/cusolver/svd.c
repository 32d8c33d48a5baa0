// The singular value decomposition. cuSOLVER's algorithms differ in what they give back, and all use gesdd.
#include "rocsolver/forwarding.h"

enum { A, S, U, V, RESIDUAL };

// `mode` is LAPACK's: A for all vectors, S for as many as there are values, N for none.
static int64_t decompose(char mode, struct matrix original, struct matrix s, struct matrix u,
                         struct matrix vt) {
    int type = original.type;
    int64_t m = original.rows, n = original.columns, k = s.rows;
    if (!k) {
        for (int64_t i = 0; mode == 'A' && i < MAX(m, n); i++)
            set_element(m ? u : vt, i, i, 1);
        return 0;
    }
    int64_t reals = !is_complex(type) ? 0 : mode == 'N' ? 7 : MAX(5 * k + 7, 2 * MAX(m, n) + 2 * k + 1);
    SCOPED struct matrix a = clone_matrix(original);
    SCOPED struct matrix real_work = new_matrix(s.type, k, reals);
    SCOPED struct matrix integer_work = new_matrix(R_64I, k, 8);
    REQUIRE_OR(a.data && real_work.data && integer_work.data, NO_MEMORY);
    if (!LAPACK(GESDD, type, &mode, &m, &n, AND_LEADING(a), s.data, AND_LEADING(u), AND_LEADING(vt), WORK,
                IF_COMPLEX(type, real_work.data), integer_work.data))
        return 0;
    // The slower algorithm converges more surely, and needs less memory.
    copy_matrix(a, original);
    int64_t info = LAPACK(GESVD, type, &mode, &mode, &m, &n, AND_LEADING(a), s.data, AND_LEADING(u),
                          AND_LEADING(vt), WORK, IF_COMPLEX(type, real_work.data));
    return !info || info == NO_MEMORY ? info : NOT_CONVERGED;
}

// gesvda's measure: what U S V' lacks of A or, below the full rank, how far its norm is from that of S.
static double residual_of(struct matrix a, struct matrix s, struct matrix u, struct matrix vt) {
    int64_t rank = s.rows;
    u = block_of(u, 0, 0, a.rows, rank);
    FOR_EACH_ELEMENT(i, j, u)
        set_element(u, i, j, element(u, i, j) * creal(element(s, j, 0)));
    multiply(1, u, vt, rank == a.columns ? -1 : 0, a);
    return rank == a.columns ? frobenius_norm(a) : fabs(frobenius_norm(a) - frobenius_norm(s));
}

static bool needs_all_vectors(const struct job *job, struct matrix a) {
    return (job->left_vectors == 'A' && a.rows > a.columns) ||
           (job->right_vectors == 'A' && a.columns > a.rows);
}

static int64_t compute(const struct job *job, const struct matrix *x) {
    struct matrix a = x[A];
    keep_problem(job, a, (struct matrix){});
    REQUIRE_OR(is_finite(a), NOT_CONVERGED);
    int64_t m = a.rows, n = a.columns, k = MIN(m, n);
    bool any = job->left_vectors != 'N' || job->right_vectors != 'N' || x[RESIDUAL].data;
    bool all = needs_all_vectors(job, a);
    SCOPED struct matrix s = new_matrix(x[S].type, k, 1);
    SCOPED struct matrix u = new_matrix(a.type, any ? m : 0, all ? m : k);
    SCOPED struct matrix vt = new_matrix(a.type, all ? n : k, any ? n : 0);
    REQUIRE_OR(s.data && u.data && vt.data, NO_MEMORY);
    TRY(decompose(all ? 'A' : any ? 'S' : 'N', a, s, u, vt));
    copy_matrix(x[S], s);
    copy_matrix(job->left_vectors == 'O' ? block_of(a, 0, 0, m, k) : x[U], u);
    if (job->gives_adjoint)
        copy_matrix(job->right_vectors == 'O' ? block_of(a, 0, 0, k, n) : x[V], vt);
    else
        copy_adjoint(x[V], vt);
    if (x[RESIDUAL].data)
        set_element(x[RESIDUAL], 0, 0, residual_of(a, x[S], u, vt));
    return 0;
}

// Solves a Jacobi routine's problem again, now with vectors in any case.
static double measure(const struct job *job, struct matrix a, struct matrix) {
    int64_t m = a.rows, n = a.columns, k = MIN(m, n);
    bool all = needs_all_vectors(job, a);
    SCOPED struct matrix s = new_matrix(facts_of(a.type).real, k, 1);
    SCOPED struct matrix u = new_matrix(a.type, m, all ? m : k);
    SCOPED struct matrix vt = new_matrix(a.type, all ? n : k, n);
    SCOPED struct matrix v = new_matrix(a.type, n, vt.rows);
    if (!s.data || !u.data || !vt.data || !v.data || !is_finite(a) || decompose(all ? 'A' : 'S', a, s, u, vt))
        return NAN;
    copy_adjoint(v, vt);
    return distance_from_diagonal(u, a, v, s);
}

static int check_sizes(struct call call, struct svd svd) {
    int64_t m = svd.m, n = svd.n;
    CHECK(m, m >= 0);
    CHECK(n, n >= 0);
    return SUCCESS;
}

static enum access access_for(char vectors) {
    return vectors == 'A' || vectors == 'S' ? WRITTEN : UNUSED;
}

// With S, a side gets `rank` vectors.
static struct job job_for(struct svd svd, char left, char right, int64_t rank) {
    return (struct job){compute,
                        {OPERAND(svd.a, left == 'O' || right == 'O' ? UPDATED : READ, svd.m, svd.n),
                         OPERAND(svd.s, WRITTEN, rank, 1, .contents = REALS),
                         OPERAND(svd.u, access_for(left), svd.m, left == 'A' ? svd.m : rank),
                         OPERAND(svd.v, access_for(right), svd.n, right == 'A' ? svd.n : rank)},
                        forward_gesvd,
                        .left_vectors = left,
                        .right_vectors = right};
}

static struct job job_for_mode(struct svd svd, int jobz, bool economy, int64_t rank) {
    char vectors = jobz == NO_VECTORS ? 'N' : economy ? 'S' : 'A';
    return job_for(svd, vectors, vectors, rank);
}

int gesvd(struct call call, char jobu, char jobvt, struct svd svd) {
    int64_t m = svd.m, n = svd.n;
    CHECK(jobu, jobu == 'A' || jobu == 'S' || jobu == 'O' || jobu == 'N');
    CHECK(jobvt, jobvt == 'A' || jobvt == 'S' || jobvt == 'O' || jobvt == 'N');
    CHECK(jobvt, jobu != 'O' || jobvt != 'O');
    TRY(check_sizes(call, svd));
    CHECK(m, m >= n);
    struct job job = job_for(svd, jobu, jobvt, n);
    job.gives_adjoint = true;
    return submit(call, job, 1);
}

static int submit_jacobi(struct call call, int jobz, bool economy, struct svd svd, struct jacobi *params,
                         int64_t batches, bool is_batched) {
    CHECK(jobz, is_eig_mode(jobz));
    TRY(check_sizes(call, svd));
    CHECK(params, is_jacobi(params));
    struct job job = job_for_mode(svd, jobz, economy, MIN(svd.m, svd.n));
    job.unconverged_info = MIN(svd.m, svd.n) + 1;
    job.jacobi = is_batched ? NULL : params, job.measure = measure;
    params->was_batched = is_batched;
    return submit(call, job, batches);
}

int gesvdj(struct call call, int jobz, bool economy, struct svd svd, struct jacobi *params) {
    return submit_jacobi(call, jobz, economy, svd, params, 1, false);
}

int gesvdj_batched(struct call call, int jobz, struct svd svd, struct jacobi *params, int64_t batches) {
    svd.a.stride = svd.a.leading * svd.n, svd.s.stride = MIN(svd.m, svd.n);
    svd.u.stride = svd.u.leading * svd.m, svd.v.stride = svd.v.leading * svd.n;
    return submit_jacobi(call, jobz, false, svd, params, batches, true);
}

int gesvda(struct call call, int jobz, int64_t rank, struct svd svd, struct array residuals,
           int64_t batches) {
    int64_t m = svd.m, n = svd.n;
    CHECK(jobz, is_eig_mode(jobz));
    TRY(check_sizes(call, svd));
    CHECK(m, m >= n);
    CHECK(rank, rank >= 0 && rank <= n);
    struct job job = job_for_mode(svd, jobz, true, rank);
    job.operands[RESIDUAL] =
        (struct operand)OPERAND(residuals, residuals.base ? WRITTEN : UNUSED, 1, 1, .contents = ANY_TYPE);
    job.unconverged_info = n + 1;
    return submit(call, job, batches);
}

int gesvdp(struct call call, int jobz, bool economy, struct svd svd, double *perturbation) {
    CHECK(jobz, is_eig_mode(jobz));
    TRY(check_sizes(call, svd));
    SET_OPTIONAL(perturbation, 0);  // Only the polar decomposition has to perturb a singular matrix.
    return submit(call, job_for_mode(svd, jobz, economy, MIN(svd.m, svd.n)), 1);
}

// It gives exactly what the randomised algorithm approximates.
int gesvdr(struct call call, char jobu, char jobv, int64_t rank, struct svd svd) {
    int64_t m = svd.m, n = svd.n;
    CHECK(jobu, jobu == 'S' || jobu == 'N');
    CHECK(jobv, jobv == 'S' || jobv == 'N');
    TRY(check_sizes(call, svd));
    CHECK(rank, rank >= 0 && rank <= m && rank <= n);
    return submit(call, job_for(svd, jobu, jobv, rank), 1);
}
