// Operations on a matrix and vectors.
#include "cublas.h"

// y = alpha op(a) x + beta y. With an empty matrix BLAS leaves y alone, whatever beta is.
static int apply(cublasHandle_t handle, int operation, int64_t m, int64_t n, const void *alpha,
                 struct matrix a, vector x, const void *beta, vector y, int64_t batches) {
    EXPECT(is_operation(operation));
    EXPECT(m >= 0 && n >= 0 && batches >= 0);
    EXPECT(x.leading != 0 && y.leading != 0);
    if (!m || !n || !batches)
        return SUCCESS;
    EXPECT(alpha && beta);
    int64_t rows = operation == OP_N ? m : n, columns = operation == OP_N ? n : m;
    int scale_type = facts_of(y.type).arithmetic;
    struct product p = {.a = operated(operation, a),
                        .b = column_of(x, columns),
                        .c = column_of(y, rows),
                        .d = column_of(y, rows),
                        .alpha = scalar_of(handle, alpha, scale_type),
                        .beta = scalar_of(handle, beta, scale_type),
                        .m = rows,
                        .n = 1,
                        .k = columns,
                        .batches = batches};
    return multiply(handle->base.stream, p);
}

int gemv(cublasHandle_t handle, int operation, int64_t m, int64_t n, const void *alpha, struct operand a,
         vector x, const void *beta, vector y, int64_t batches) {
    TRY(handle_use(handle));
    EXPECT(a.leading >= MAX(1, m));
    return apply(handle, operation, m, n, alpha, matrix_of(a), x, beta, y, batches);
}

int gbmv(cublasHandle_t handle, int operation, int64_t m, int64_t n, int64_t below, int64_t above,
         const void *alpha, struct operand a, vector x, const void *beta, vector y) {
    TRY(handle_use(handle));
    EXPECT(below >= 0 && above >= 0 && a.leading > below + above);
    struct matrix band = matrix_of(a);
    band.column_step = a.leading - 1, band.offset = above, band.below = below, band.above = above;
    return apply(handle, operation, m, n, alpha, band, x, beta, y, 1);
}

int symv(cublasHandle_t handle, int64_t n, const void *alpha, struct triangle a, vector x, const void *beta,
         vector y) {
    struct matrix matrix;
    TRY(handle_use(handle));
    TRY(matrix_of_triangle(a, n, &matrix));
    return apply(handle, OP_N, n, n, alpha, matrix, x, beta, y, 1);
}

static int check_triangular(cublasHandle_t handle, int operation, int64_t n, struct triangle a, vector x,
                            struct matrix *matrix) {
    TRY(handle_use(handle));
    TRY(matrix_of_triangle(a, n, matrix));
    EXPECT(is_operation(operation) && x.leading != 0);
    *matrix = operated(operation, *matrix);
    return SUCCESS;
}

int trmv(cublasHandle_t handle, int operation, int64_t n, struct triangle a, vector x) {
    struct matrix matrix;
    TRY(check_triangular(handle, operation, n, a, x, &matrix));
    return multiply_triangle(handle, SIDE_LEFT, matrix, column_of(x, n), column_of(x, n), n, 1,
                             constant(x.type, 1));
}

int trsv(cublasHandle_t handle, int operation, int64_t n, struct triangle a, vector x) {
    struct matrix matrix;
    TRY(check_triangular(handle, operation, n, a, x, &matrix));
    return solve(
        handle,
        (struct solution){
            .a = matrix, .b = column_of(x, n), .alpha = constant(x.type, 1), .m = n, .n = 1, .batches = 1});
}

// a += alpha x y'
static int update(cublasHandle_t handle, int64_t m, int64_t n, struct scalar alpha, vector x, vector y,
                  bool conjugate, struct matrix a) {
    EXPECT(x.leading != 0 && y.leading != 0);
    struct matrix row = operated(conjugate ? OP_C : OP_T, column_of(y, n));
    return multiply_entries(handle->base.stream, (struct product){.a = column_of(x, m),
                                                                  .b = row,
                                                                  .c = a,
                                                                  .d = a,
                                                                  .alpha = alpha,
                                                                  .beta = constant(a.type, 1),
                                                                  .m = m,
                                                                  .n = n,
                                                                  .batches = 1});
}

int ger(cublasHandle_t handle, int64_t m, int64_t n, const void *alpha, vector x, vector y, bool conjugate,
        struct operand a) {
    TRY(handle_use(handle));
    EXPECT(m >= 0 && n >= 0 && a.leading >= MAX(1, m) && alpha);
    return update(handle, m, n, scalar_of(handle, alpha, a.type), x, y, conjugate, matrix_of(a));
}

int syr(cublasHandle_t handle, int64_t n, const void *alpha, vector x, struct triangle a) {
    struct matrix matrix;
    TRY(handle_use(handle));
    TRY(matrix_of_triangle(a, n, &matrix));
    EXPECT(alpha);
    bool hermitian = a.symmetry == HERMITIAN;
    struct scalar factor = scalar_of(handle, alpha, hermitian ? facts_of(x.type).real : x.type);
    return update(handle, n, n, factor, x, x, hermitian, matrix);
}

int syr2(cublasHandle_t handle, int64_t n, const void *alpha, vector x, vector y, struct triangle a) {
    struct matrix matrix;
    TRY(handle_use(handle));
    TRY(matrix_of_triangle(a, n, &matrix));
    EXPECT(alpha);
    bool hermitian = a.symmetry == HERMITIAN;
    struct scalar factor = scalar_of(handle, alpha, x.type);
    TRY(update(handle, n, n, factor, x, y, hermitian, matrix));
    factor.conjugate = hermitian;
    return update(handle, n, n, factor, y, x, hermitian, matrix);
}
