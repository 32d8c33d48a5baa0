// What the routines on triangular, symmetric and Hermitian matrices share.
#include "cublas.h"

// A solve of at most this many rows is one kernel.
enum { SUBSTITUTED_ROWS = 32 };

int matrix_of_triangle(struct triangle triangle, int64_t n, struct matrix *matrix) {
    int64_t leading = triangle.operand.leading, bands = ALL_DIAGONALS;
    EXPECT(triangle.fill == FILL_LOWER || triangle.fill == FILL_UPPER);
    EXPECT(triangle.diagonal == 0 || triangle.diagonal == DIAGONAL_UNIT);
    EXPECT(n >= 0);
    bool upper = triangle.fill == FILL_UPPER;
    *matrix = matrix_of(triangle.operand);
    if (triangle.storage == BANDED) {
        bands = triangle.bands;
        EXPECT(bands >= 0 && leading > bands);
        matrix->column_step = leading - 1, matrix->offset = upper ? bands : 0;
    } else if (triangle.storage == PACKED) {
        matrix->packing = upper ? PACKED_UPPER : PACKED_LOWER, matrix->order = n;
    } else {
        EXPECT(leading >= MAX(1, n));
    }
    matrix->below = upper ? 0 : bands, matrix->above = upper ? bands : 0;
    matrix->symmetry = triangle.symmetry, matrix->unit_diagonal = triangle.diagonal;
    return SUCCESS;
}

int multiply_triangle(cublasHandle_t handle, int side, struct matrix a, struct matrix b, struct matrix c,
                      int64_t m, int64_t n, struct scalar alpha) {
    HANDLE_SCRATCH(saved, handle);
    if (m && n && b.base == c.base) {
        TRY(STATUS_OF(scratch_take(&saved, m * n * facts_of(b.type).size)));
        TRY(copy_matrix(handle, m, n, b, dense(b.type, saved.memory, m)));
        b = dense(b.type, saved.memory, m);
    }
    bool left = side == SIDE_LEFT;
    return multiply(handle->base.stream, (struct product){.a = left ? a : b,
                                                          .b = left ? b : a,
                                                          .d = c,
                                                          .alpha = alpha,
                                                          .m = m,
                                                          .n = n,
                                                          .k = left ? m : n,
                                                          .batches = 1});
}

static struct matrix from(struct matrix matrix, int64_t row, int64_t column) {
    matrix.first_row += row, matrix.first_column += column;
    return matrix;
}

static int solve_rows(cublasHandle_t handle, struct solution s, int64_t first, int64_t count) {
    s.a = from(s.a, first, first), s.b = from(s.b, first, 0), s.m = count;
    return solve(handle, s);
}

// Solves one half, takes its share out of the other with a product, and solves that.
int solve(cublasHandle_t handle, struct solution s) {
    if (!s.m || !s.n || !s.batches)
        return SUCCESS;
    if (s.m <= SUBSTITUTED_ROWS)
        return launch_solve(handle->base.stream, s);
    bool forward = s.a.above == 0;
    int64_t early = align_up(s.m / 2, SUBSTITUTED_ROWS), late = s.m - early;
    int64_t first_early = forward ? 0 : late, first_late = forward ? early : 0;
    struct matrix corner = from(s.a, first_late, first_early), rest = from(s.b, first_late, 0);
    if (!corner.packing && MAX(corner.below, corner.above) == ALL_DIAGONALS)
        corner.below = corner.above = ALL_DIAGONALS;
    TRY(solve_rows(handle, s, first_early, early));
    TRY(multiply(handle->base.stream, (struct product){.a = corner,
                                                       .b = from(s.b, first_early, 0),
                                                       .c = rest,
                                                       .d = rest,
                                                       .alpha = constant(s.b.type, -1),
                                                       .beta = s.alpha,
                                                       .m = late,
                                                       .n = s.n,
                                                       .k = early,
                                                       .batches = s.batches}));
    s.alpha = constant(s.b.type, 1);
    return solve_rows(handle, s, first_late, late);
}

int copy_triangle(cublasHandle_t handle, int64_t n, struct triangle source, struct triangle destination) {
    struct matrix a, d;
    TRY(handle_use(handle));
    TRY(matrix_of_triangle(source, n, &a));
    TRY(matrix_of_triangle(destination, n, &d));
    return copy_matrix(handle, n, n, a, d);
}
