// gtsv2 and its batched forms. All of them pivot, and none changes the diagonals.
#include "sparse.h"

int solve_tridiagonal(cusparseHandle_t handle, struct tridiagonal t, struct workspace *workspace) {
    TRY(handle_use(handle));
    TRY(check_dense(t.x));
    t.factors = workspace_take(workspace, 2 * t.x.m * t.x.n, facts_of(t.x.type).size);
    SETTLE(workspace);
    if (!t.x.m || !t.x.n)
        return SUCCESS;
    if (!t.lower || !t.middle || !t.upper || !t.x.values)
        return INVALID("three diagonals and a right-hand side");
    return launch_over(handle, &solve_kernels, "sparse_tridiagonal", t.x.type, t.x.n, &t);
}
