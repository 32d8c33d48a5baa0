// Operations on matrices.
#include "cublas.h"

// Checks an operand that is `rows` by `columns` once the operation has been applied.
static int check_matrix(int operation, struct operand matrix, int64_t rows, int64_t columns) {
    EXPECT(is_operation(operation));
    EXPECT(rows >= 0 && columns >= 0);
    EXPECT(matrix.leading >= MAX(1, operation == OP_N ? rows : columns));
    return SUCCESS;
}

int gemm(cublasHandle_t handle, int a_operation, int b_operation, int64_t m, int64_t n, int64_t k,
         const void *alpha, struct operand a, struct operand b, const void *beta, struct operand c,
         int64_t batches, int compute_type) {
    int scale_type;
    TRY(handle_use(handle));
    TRY(check_matrix(a_operation, a, m, k));
    TRY(check_matrix(b_operation, b, k, n));
    TRY(check_matrix(OP_N, c, m, n));
    EXPECT(batches >= 0);
    TRY(gemm_scale_type(compute_type, a.type, b.type, c.type, &scale_type));
    if (!m || !n || !batches)
        return SUCCESS;
    EXPECT(alpha && beta);
    struct product p = {.a = operated(a_operation, matrix_of(a)),
                        .b = operated(b_operation, matrix_of(b)),
                        .c = matrix_of(c),
                        .d = matrix_of(c),
                        .alpha = scalar_of(handle, alpha, scale_type),
                        .beta = scalar_of(handle, beta, scale_type),
                        .m = m,
                        .n = n,
                        .k = k,
                        .batches = batches};
    return multiply(handle->base.stream, p);
}

static int64_t element(struct integers array, int64_t index) {
    return array.size == sizeof(int) ? ((const int *)array.values)[index]
                                     : ((const int64_t *)array.values)[index];
}

static struct operand member(struct group group, int64_t index, int64_t first) {
    return (struct operand){.type = group.type,
                            .base = group.pointers + first,
                            .leading = element(group.leading, index),
                            .is_pointer_array = true};
}

int grouped_gemm(cublasHandle_t handle, const int *a_operations, const int *b_operations, struct integers m,
                 struct integers n, struct integers k, const void *alphas, struct group a, struct group b,
                 const void *betas, struct group c, int64_t groups, struct integers batches,
                 int compute_type) {
    int scale_type;
    TRY(handle_use(handle));
    TRY(gemm_scale_type(compute_type, a.type, b.type, c.type, &scale_type));
    EXPECT(groups >= 0 && a_operations && b_operations && alphas && betas && batches.values);
    EXPECT(m.values && n.values && k.values && a.leading.values && b.leading.values && c.leading.values);
    for (int64_t i = 0, first = 0; i < groups; first += element(batches, i++)) {
        size_t offset = i * facts_of(scale_type).size;
        TRY(gemm(handle, a_operations[i], b_operations[i], element(m, i), element(n, i), element(k, i),
                 (const char *)alphas + offset, member(a, i, first), member(b, i, first),
                 (const char *)betas + offset, member(c, i, first), element(batches, i), compute_type));
    }
    return SUCCESS;
}

// For the routines in which a square matrix stands on one side of b, which is m by n.
static int check_sided(cublasHandle_t handle, int side, int64_t m, int64_t n, const void *alpha,
                       struct triangle a, struct operand b, struct matrix *square) {
    TRY(handle_use(handle));
    EXPECT(side == SIDE_LEFT || side == SIDE_RIGHT);
    EXPECT(alpha);
    TRY(check_matrix(OP_N, b, m, n));
    return matrix_of_triangle(a, side == SIDE_LEFT ? m : n, square);
}

int symm(cublasHandle_t handle, int side, int64_t m, int64_t n, const void *alpha, struct triangle a,
         struct operand b, const void *beta, struct operand c) {
    struct matrix square;
    TRY(check_sided(handle, side, m, n, alpha, a, b, &square));
    TRY(check_matrix(OP_N, c, m, n));
    EXPECT(beta);
    bool left = side == SIDE_LEFT;
    struct product p = {.a = left ? square : matrix_of(b),
                        .b = left ? matrix_of(b) : square,
                        .c = matrix_of(c),
                        .d = matrix_of(c),
                        .alpha = scalar_of(handle, alpha, c.type),
                        .beta = scalar_of(handle, beta, c.type),
                        .m = m,
                        .n = n,
                        .k = left ? m : n,
                        .batches = 1};
    return multiply(handle->base.stream, p);
}

int syrk(cublasHandle_t handle, int kind, int operation, int64_t n, int64_t k, const void *alpha,
         struct operand a, struct operand b, const void *beta, struct triangle c) {
    struct matrix result;
    TRY(handle_use(handle));
    TRY(matrix_of_triangle(c, n, &result));
    TRY(check_matrix(operation, a, n, k));
    TRY(check_matrix(operation, b, n, k));
    EXPECT(alpha && beta);
    bool hermitian = c.symmetry == HERMITIAN;
    int flip = hermitian ? OP_C : OP_T, real = hermitian ? facts_of(a.type).real : a.type;
    EXPECT(operation == OP_N || operation == flip || !is_complex(a.type));
    struct matrix x = operated(operation, matrix_of(a)), y = operated(operation, matrix_of(b));
    struct product p = {.a = x,
                        .b = operated(flip, y),
                        .c = result,
                        .d = result,
                        .alpha = scalar_of(handle, alpha, kind == RANK_K ? real : a.type),
                        .beta = scalar_of(handle, beta, real),
                        .m = n,
                        .n = n,
                        .k = k,
                        .batches = 1};
    TRY(multiply(handle->base.stream, p));
    if (kind != RANK_2K)
        return SUCCESS;
    p.a = y, p.b = operated(flip, x), p.alpha.conjugate = hermitian, p.beta = constant(a.type, 1);
    return multiply(handle->base.stream, p);
}

int trmm(cublasHandle_t handle, int side, int operation, int64_t m, int64_t n, const void *alpha,
         struct triangle a, struct operand b, struct operand c) {
    struct matrix square;
    TRY(check_sided(handle, side, m, n, alpha, a, b, &square));
    TRY(check_matrix(OP_N, c, m, n));
    EXPECT(is_operation(operation));
    return multiply_triangle(handle, side, operated(operation, square), matrix_of(b), matrix_of(c), m, n,
                             scalar_of(handle, alpha, c.type));
}

int trsm(cublasHandle_t handle, int side, int operation, int64_t m, int64_t n, const void *alpha,
         struct triangle a, struct operand b, int64_t batches) {
    struct matrix square;
    TRY(check_sided(handle, side, m, n, alpha, a, b, &square));
    EXPECT(is_operation(operation) && batches >= 0);
    struct solution s = {.a = operated(operation, square),
                         .b = matrix_of(b),
                         .alpha = scalar_of(handle, alpha, b.type),
                         .m = m,
                         .n = n,
                         .batches = batches};
    if (side == SIDE_RIGHT)
        s.a = transposed(s.a), s.b = transposed(s.b), s.m = n, s.n = m;
    // With an alpha of zero, a need not be there.
    if (is_zero(s.alpha))
        return multiply_entries(handle->base.stream,
                                (struct product){.a = s.b, .d = s.b, .m = s.m, .n = s.n, .batches = batches});
    return solve(handle, s);
}

int geam(cublasHandle_t handle, int a_operation, int b_operation, int64_t m, int64_t n, const void *alpha,
         struct operand a, const void *beta, struct operand b, struct operand c) {
    TRY(handle_use(handle));
    TRY(check_matrix(a_operation, a, m, n));
    TRY(check_matrix(b_operation, b, m, n));
    TRY(check_matrix(OP_N, c, m, n));
    if (!m || !n)
        return SUCCESS;
    EXPECT(alpha && beta);
    EXPECT(a.base != c.base || (a_operation == OP_N && a.leading == c.leading));
    EXPECT(b.base != c.base || (b_operation == OP_N && b.leading == c.leading));
    struct product p = {.a = operated(a_operation, matrix_of(a)),
                        .c = operated(b_operation, matrix_of(b)),
                        .d = matrix_of(c),
                        .alpha = scalar_of(handle, alpha, c.type),
                        .beta = scalar_of(handle, beta, c.type),
                        .m = m,
                        .n = n,
                        .batches = 1};
    return multiply_entries(handle->base.stream, p);
}

int dgmm(cublasHandle_t handle, int side, int64_t m, int64_t n, struct operand a, vector x,
         struct operand c) {
    TRY(handle_use(handle));
    EXPECT(side == SIDE_LEFT || side == SIDE_RIGHT);
    TRY(check_matrix(OP_N, a, m, n));
    TRY(check_matrix(OP_N, c, m, n));
    struct matrix factors = side == SIDE_LEFT ? column_of(x, m) : transposed(column_of(x, n));
    struct product p = {.a = matrix_of(a),
                        .b = factors,
                        .d = matrix_of(c),
                        .alpha = constant(c.type, 1),
                        .m = m,
                        .n = n,
                        .batches = 1};
    return multiply_entries(handle->base.stream, p);
}
