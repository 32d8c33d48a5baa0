// The residual of a Jacobi routine. Few programs ask for it, so the problem is kept, and measured only then.
#include "job.h"

void keep_problem(const struct job *job, struct matrix a, struct matrix b) {
    struct jacobi *params = job->jacobi;
    if (!params)
        return;
    free(params->a.data);
    free(params->b.data);
    params->job = *job, params->a = clone_matrix(a), params->b = clone_matrix(b);
}

double last_residual(const struct jacobi *params) {
    if (!lapack_enter())
        return NAN;
    bool is_kept = params->a.data && params->b.data;
    double residual = is_kept ? params->job.measure(&params->job, params->a, params->b) : NAN;
    lapack_leave();
    return residual;
}

struct matrix precise_product(struct matrix a, struct matrix b) {
    int type = is_complex(a.type) ? C_64F : R_64F;
    SCOPED struct matrix left = new_matrix(type, a.rows, a.columns);
    SCOPED struct matrix right = new_matrix(type, b.rows, b.columns);
    if (!a.data || !b.data || !left.data || !right.data)
        return (struct matrix){};
    copy_matrix(left, a);
    copy_matrix(right, b);
    struct matrix product = new_matrix(type, a.rows, b.columns);
    if (product.data)
        multiply(1, left, right, 0, product);
    return product;
}

double distance_from_diagonal(struct matrix u, struct matrix a, struct matrix v, struct matrix values) {
    SCOPED struct matrix adjoint = new_matrix(u.type, u.columns, u.rows);
    if (!u.data || !adjoint.data)
        return NAN;
    copy_adjoint(adjoint, u);
    SCOPED struct matrix half = precise_product(adjoint, a);
    SCOPED struct matrix rest = precise_product(half, v);
    if (!rest.data)
        return NAN;
    for (int64_t i = 0; i < values.rows; i++)
        set_element(rest, i, i, element(rest, i, i) - element(values, i, 0));
    return frobenius_norm(rest);
}
