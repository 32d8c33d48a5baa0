// LU, inverses, QR and least squares, for batches of small matrices.
#include "cublas.h"
#include "kernels/factorisation.h"

static const char factorisations_ptx[] = {
#embed "factorisations.ptx" suffix(, 0)
};
static struct kernels factorisation_kernels = {.ptx = factorisations_ptx};

enum { LARGEST_MATINV = 32, COLUMNS_PER_WARP = 4 };

// For the routines whose `info` is on the host, and tells the position of a wrong argument.
#define EXPECT_AT(position, condition)                                                                       \
    do {                                                                                                     \
        *info = (condition) ? 0 : -(position);                                                               \
        EXPECT(condition);                                                                                   \
    } while (0)

static int launch(cublasHandle_t handle, const char *name, struct factorisation f) {
    if (!f.batches)
        return SUCCESS;
    int64_t warps = MIN(divide_up((int64_t)f.n + f.right_sides, COLUMNS_PER_WARP), BLOCK_THREADS / LANES);
    return STATUS_OF(gpu_launch(&factorisation_kernels, name, f.a.type, (struct extent){f.batches},
                                (struct extent){LANES, warps}, &f, handle->base.stream));
}

// Divides b by a triangle of a. The lower one is LU's, whose diagonal is not stored.
static int substitute(cublasHandle_t handle, int fill, int operation, struct factorisation f) {
    f.a.unit_diagonal = fill == FILL_LOWER;
    *(fill == FILL_LOWER ? &f.a.above : &f.a.below) = 0;
    return solve(handle, (struct solution){.a = operated(operation, f.a),
                                           .b = f.b,
                                           .alpha = constant(f.a.type, 1),
                                           .m = f.n,
                                           .n = f.right_sides,
                                           .batches = f.batches});
}

static int solve_lu(cublasHandle_t handle, int operation, struct factorisation f) {
    if (!f.n || !f.right_sides)
        return SUCCESS;
    f.backwards = operation != OP_N;
    if (f.pivots && !f.backwards)
        TRY(launch(handle, "swap_rows", f));
    TRY(substitute(handle, f.backwards ? FILL_UPPER : FILL_LOWER, operation, f));
    TRY(substitute(handle, f.backwards ? FILL_LOWER : FILL_UPPER, operation, f));
    return f.pivots && f.backwards ? launch(handle, "swap_rows", f) : SUCCESS;
}

static int invert_lu(cublasHandle_t handle, struct factorisation f) {
    TRY(launch(handle, "start_inverse", f));
    f.right_sides = f.n;
    return solve_lu(handle, OP_N, f);
}

static int check_square(cublasHandle_t handle, int n, struct operand a, int batches) {
    TRY(handle_use(handle));
    EXPECT(n >= 0 && batches >= 0);
    EXPECT(a.leading >= n);
    EXPECT(a.base || !n || !batches);
    return SUCCESS;
}

// An empty matrix needs no pointer, and its kernel only writes the infos.
static struct matrix members_of(struct operand a, int n) {
    return n ? matrix_of(a) : dense(a.type, NULL, 1);
}

int getrf(cublasHandle_t handle, int n, struct operand a, int *pivots, int *infos, int batches) {
    TRY(check_square(handle, n, a, batches));
    struct factorisation f = {
        .a = members_of(a, n), .pivots = pivots, .infos = infos, .n = n, .batches = batches};
    return launch(handle, "lu", f);
}

int getrs(cublasHandle_t handle, int operation, int n, int right_sides, struct operand a, const int *pivots,
          struct operand b, int *info, int batches) {
    TRY(handle_use(handle));
    EXPECT(info);
    EXPECT_AT(1, is_operation(operation));
    EXPECT_AT(2, n >= 0);
    EXPECT_AT(3, right_sides >= 0);
    EXPECT_AT(4, a.base || !n || !batches);
    EXPECT_AT(5, a.leading >= n);
    EXPECT_AT(7, b.base || !n || !right_sides || !batches);
    EXPECT_AT(8, b.leading >= n);
    EXPECT_AT(10, batches >= 0);
    return solve_lu(handle, operation,
                    (struct factorisation){.a = matrix_of(a),
                                           .b = matrix_of(b),
                                           .pivots = (int *)pivots,
                                           .n = n,
                                           .right_sides = right_sides,
                                           .batches = batches});
}

int getri(cublasHandle_t handle, int n, struct operand a, const int *pivots, struct operand inverse,
          int *infos, int batches) {
    TRY(check_square(handle, n, a, batches));
    TRY(check_square(handle, n, inverse, batches));
    return invert_lu(handle, (struct factorisation){.a = members_of(a, n),
                                                    .b = members_of(inverse, n),
                                                    .pivots = (int *)pivots,
                                                    .infos = infos,
                                                    .n = n,
                                                    .batches = batches});
}

int matinv(cublasHandle_t handle, int n, struct operand a, struct operand inverse, int *infos, int batches) {
    TRY(check_square(handle, n, a, batches));
    TRY(check_square(handle, n, inverse, batches));
    EXPECT(n <= LARGEST_MATINV);
    size_t rows = (size_t)n * batches, factor_bytes = rows * n * facts_of(a.type).size;
    HANDLE_SCRATCH(factors, handle);
    TRY(STATUS_OF(scratch_take(&factors, factor_bytes + rows * sizeof(int))));
    struct factorisation f = {.a = dense(a.type, factors.memory, n),
                              .b = members_of(a, n),
                              .pivots = (int *)((uintptr_t)factors.memory + factor_bytes),
                              .n = n,
                              .batches = batches};
    f.a.batch_step = n * n;
    TRY(launch(handle, "lu", f));
    f.b = members_of(inverse, n), f.infos = infos;
    return invert_lu(handle, f);
}

int geqrf(cublasHandle_t handle, int m, int n, struct operand a, struct operand tau, int *info, int batches) {
    TRY(handle_use(handle));
    EXPECT(info);
    EXPECT_AT(1, m >= 0);
    EXPECT_AT(2, n >= 0);
    EXPECT_AT(3, a.base || !m || !n || !batches);
    EXPECT_AT(4, a.leading >= m);
    EXPECT_AT(5, tau.base || !m || !n || !batches);
    EXPECT_AT(7, batches >= 0);
    struct factorisation f = {.a = matrix_of(a), .tau = matrix_of(tau), .m = m, .n = n, .batches = batches};
    return m && n ? launch(handle, "qr", f) : SUCCESS;
}

int gels(cublasHandle_t handle, int operation, int m, int n, int right_sides, struct operand a,
         struct operand c, int *info, int *infos, int batches) {
    TRY(handle_use(handle));
    EXPECT(info);
    EXPECT_AT(1, is_operation(operation));
    EXPECT_AT(2, m >= 0);
    EXPECT_AT(3, n >= 0);
    EXPECT_AT(4, right_sides >= 0 && right_sides <= INT32_MAX - n);
    EXPECT_AT(5, a.base || !n || !batches);
    EXPECT_AT(6, a.leading >= m);
    EXPECT_AT(7, c.base || !n || !right_sides || !batches);
    EXPECT_AT(8, c.leading >= m);
    EXPECT_AT(11, batches >= 0);
    if (operation != OP_N || m < n)
        return UNSUPPORTED("a transposed matrix, or one with more columns than rows");
    struct factorisation f = {.a = members_of(a, n),
                              .b = matrix_of(c),
                              .infos = infos,
                              .m = m,
                              .n = n,
                              .right_sides = right_sides,
                              .batches = batches};
    TRY(launch(handle, "qr", f));
    return substitute(handle, FILL_UPPER, OP_N, f);
}
