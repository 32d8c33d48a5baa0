// SpMV, SpMM, SDDMM, bsrmv and bsrmm.
#include "rocsparse/forwarding.h"
#include "sparse.h"

// The algorithms that promise the same bits from each run on COO. Those for CSR need no special care.
enum { SPMV_COO_ALG2 = 4, SPMM_COO_ALG2 = 2 };
// So that the search for an entry's row serves several columns.
enum { COLUMNS_PER_LANE = 8 };

int check_product_types(int a, int b, int c, int compute) {
    // clang-format off
    static const int rows[][4] = {
        {R_32F, R_32F, R_32F, R_32F},    {R_64F, R_64F, R_64F, R_64F},
        {C_32F, C_32F, C_32F, C_32F},    {C_64F, C_64F, C_64F, C_64F},
        {R_16F, R_16F, R_16F, R_32F},    {R_16BF, R_16BF, R_16BF, R_32F},
        {R_16F, R_16F, R_32F, R_32F},    {R_16BF, R_16BF, R_32F, R_32F},
        {R_16F, R_16F, R_16F, R_16F},    {R_16BF, R_16BF, R_16BF, R_16BF},
        {C_16F, C_16F, C_16F, C_32F},    {C_16BF, C_16BF, C_16BF, C_32F},
        {C_16F, C_16F, C_32F, C_32F},    {C_16BF, C_16BF, C_32F, C_32F},
        {C_16F, C_16F, C_16F, C_16F},    {C_16BF, C_16BF, C_16BF, C_16BF},
        {R_8I, R_8I, R_32I, R_32I},      {R_8I, R_8I, R_32F, R_32F},
        {R_32F, C_32F, C_32F, C_32F},    {R_64F, C_64F, C_64F, C_64F},
        {R_32F, R_64F, R_64F, R_64F},
    };
    // clang-format on
    for (size_t i = 0; i < COUNT(rows); i++)
        if (!memcmp(rows[i], (int[]){a, b, c, compute}, sizeof *rows))
            return SUCCESS;
    return UNSUPPORTED("the data types %d and %d, with %d for the result and %d for the computation", a, b, c,
                       compute);
}

static int check_batches(int first, int second, int result) {
    if ((first == 1 || first == result) && (second == 1 || second == result))
        return SUCCESS;
    return INVALID("each operand's batch to be 1 or the result's %d, not %d and %d", result, first, second);
}

int scale_dense(cusparseHandle_t handle, struct dense c, struct scalar beta, struct dense addend) {
    if (!addend.values && !beta.pointer && beta.real == 1 && !beta.imaginary)
        return SUCCESS;
    if (c.row_step == 1 && c.m > 1)
        c = transposed(c), addend = transposed(addend);
    struct scaling s = {
        .tiling = tile(c.m, c.n, c.batches, BLOCK_THREADS, 0), .c = c, .addend = addend, .beta = beta};
    return launch_tiles(handle, &product_kernels, "sparse_scale", c.type, s.tiling, &s);
}

int multiply_rows(cusparseHandle_t handle, struct product p, int type) {
    p.tiling = tile(p.c.m, p.c.n, p.c.batches, lanes_for(p.b), p.a.entries / MAX(p.a.m, 1));
    return launch_tiles(handle, &product_kernels, "sparse_product", type, p.tiling, &p);
}

// `sums` is c, or memory for the sums of a c whose type is too narrow for them.
static int multiply_atomically(cusparseHandle_t handle, struct product p, struct dense sums) {
    struct dense c = p.c;
    bool is_direct = sums.type == c.type;
    TRY(scale_dense(handle, sums, is_direct ? p.beta : constant(sums.type, 0), (struct dense){}));
    if (!p.a.is_transposed) {
        struct sparse a = p.a;
        p.a.rows = a.columns, p.a.columns = a.rows, p.a.m = a.n, p.a.n = a.m;
    }
    int lanes = lanes_for(c);
    int64_t columns = MIN(c.n, (int64_t)align_up(divide_up(c.n, COLUMNS_PER_LANE), lanes));
    p.c = sums, p.tiling = tile(values_of(p.a), columns, c.batches, lanes, 0);
    TRY(launch_tiles(handle, &product_kernels, "sparse_transposed_product", sums.type, p.tiling, &p));
    return is_direct ? SUCCESS : scale_dense(handle, c, p.beta, sums);
}

static int multiply(cusparseHandle_t handle, struct product p, const void *alpha, const void *beta,
                    int compute, bool must_repeat, struct workspace *workspace) {
    TRY(handle_use(handle));
    TRY(check_product_types(p.a.type, p.b.type, p.c.type, compute));
    TRY(check_shape("the dense operand", p.b.m, p.b.n, columns_of(p.a), p.c.n));
    TRY(check_shape("the result", p.c.m, p.c.n, rows_of(p.a), p.b.n));
    TRY(check_batches(p.a.batches, p.b.batches, p.c.batches));
    // COO's entries are shared evenly that way, and may come in any order.
    bool is_atomic = p.a.is_transposed || (!p.a.offsets.data && !must_repeat);
    struct dense sums = p.c;
    sums.type = p.a.entries ? facts_of(compute).arithmetic : p.c.type;
    if (is_atomic && sums.type != p.c.type) {
        sums.row_step = p.c.column_step == 1 ? sums.n : 1,
        sums.column_step = p.c.column_step == 1 ? 1 : sums.m;
        sums.batch_step = sums.m * sums.n;
        sums.values = workspace_take(workspace, sums.batch_step * sums.batches, facts_of(sums.type).size);
    }
    SETTLE(workspace);
    EXPECT(alpha && beta);
    TRY(check_sparse_arrays(p.a));
    TRY(check_dense_array(p.b));
    TRY(check_dense_array(p.c));
    p.alpha = scalar_of(handle, alpha, compute), p.beta = scalar_of(handle, beta, compute);
    CUresult forwarded = rocsparse_multiply(handle->base.stream, &p);
    if (forwarded != CUDA_ERROR_NOT_SUPPORTED)
        return STATUS_OF(forwarded);
    return is_atomic ? multiply_atomically(handle, p, sums) : multiply_rows(handle, p, compute);
}

int bsrmm(cusparseHandle_t handle, struct described a, int operation_a, struct dense b, int operation_b,
          struct dense c, const void *alpha, const void *beta) {
    struct product p = {.b = b, .c = c};
    TRY(view_of_described(a, &p.a));
    if (operation_a != NON_TRANSPOSE)
        return UNSUPPORTED("a transposed matrix of blocks");
    TRY(check_dense(b));
    TRY(check_dense(c));
    TRY(operate_dense(&p.b, operation_b));
    return multiply(handle, p, alpha, beta, c.type, true, BUFFER(NULL));
}

// SpMV is SpMM with one column, which it does not transpose. `dense` is the mark of its dense operands.
static int spmm(cusparseHandle_t handle, int opA, int opB, const void *alpha, cusparseConstSpMatDescr_t matA,
                cusparseConstDnMatDescr_t matB, const void *beta, cusparseDnMatDescr_t matC, int compute,
                bool must_repeat, uint32_t dense, struct workspace *workspace) {
    EXPECT_LIVE(matA, SPARSE_MATRIX);
    if (!handle_is_live(matB, dense) || !handle_is_live(matC, dense))
        return INVALID("its dense operand and its result to be live dense %s",
                       dense == DENSE_VECTOR ? "vectors" : "matrices");
    struct product p = {.a = matA->view, .b = matB->view, .c = matC->view};
    TRY(operate_sparse(&p.a, opA));
    TRY(operate_dense(&p.b, opB));
    return multiply(handle, p, alpha, beta, compute, must_repeat, workspace);
}

static int sddmm(cusparseHandle_t handle, int opA, int opB, const void *alpha, cusparseConstDnMatDescr_t matA,
                 cusparseConstDnMatDescr_t matB, const void *beta, cusparseSpMatDescr_t matC, int compute,
                 struct workspace *workspace) {
    TRY(handle_use(handle));
    EXPECT_LIVE(matA, DENSE_MATRIX);
    EXPECT_LIVE(matB, DENSE_MATRIX);
    EXPECT_LIVE(matC, SPARSE_MATRIX);
    struct dense a = matA->view, b = matB->view;
    struct sparse c = matC->view;
    TRY(operate_dense(&a, opA));
    TRY(operate_dense(&b, opB));
    TRY(check_product_types(a.type, b.type, c.type, compute));
    TRY(check_shape("op(A)", a.m, a.n, rows_of(c), a.n));
    TRY(check_shape("op(B)", b.m, b.n, a.n, columns_of(c)));
    TRY(check_batches(a.batches, b.batches, c.batches));
    SETTLE(workspace);
    EXPECT(alpha && beta);
    TRY(check_dense_array(a));
    TRY(check_dense_array(b));
    TRY(check_sparse_arrays(c));
    struct product p = {.tiling = tile(values_of(c), 1, c.batches, 1, a.n),
                        .a = c,
                        .b = c.is_transposed ? transposed(b) : a,
                        .c = c.is_transposed ? transposed(a) : b,
                        .alpha = scalar_of(handle, alpha, compute),
                        .beta = scalar_of(handle, beta, compute)};
    return launch_tiles(handle, &product_kernels, "sparse_sampled_product", compute, p.tiling, &p);
}

// The three steps of each product differ only in their last parameter, which gives `work` its workspace.
#define STEP(name, last, space, work, ...)                                                                   \
    EXPORT cusparseStatus_t name(cusparseHandle_t handle, __VA_ARGS__, last) {                               \
        ENTER();                                                                                             \
        struct workspace *workspace = space;                                                                 \
        return work;                                                                                         \
    }
#define STEPS(size_query, preparation, product, ...)                                                         \
    STEP(size_query, size_t *size, QUERY(size), __VA_ARGS__)                                                 \
    STEP(preparation, void *, ONLY_CHECK, __VA_ARGS__)                                                       \
    STEP(product, void *buffer, BUFFER(buffer), __VA_ARGS__)

STEPS(cusparseSpMV_bufferSize, cusparseSpMV_preprocess, cusparseSpMV,
      spmm(handle, opA, NON_TRANSPOSE, alpha, matA, vecX, beta, vecY, compute, algorithm == SPMV_COO_ALG2,
           DENSE_VECTOR, workspace),
      cusparseOperation_t opA, const void *alpha, cusparseConstSpMatDescr_t matA,
      cusparseConstDnVecDescr_t vecX, const void *beta, cusparseDnVecDescr_t vecY, cudaDataType compute,
      cusparseSpMVAlg_t algorithm)
STEPS(cusparseSpMM_bufferSize, cusparseSpMM_preprocess, cusparseSpMM,
      spmm(handle, opA, opB, alpha, matA, matB, beta, matC, compute, algorithm == SPMM_COO_ALG2, DENSE_MATRIX,
           workspace),
      cusparseOperation_t opA, cusparseOperation_t opB, const void *alpha, cusparseConstSpMatDescr_t matA,
      cusparseConstDnMatDescr_t matB, const void *beta, cusparseDnMatDescr_t matC, cudaDataType compute,
      cusparseSpMMAlg_t algorithm)
STEPS(cusparseSDDMM_bufferSize, cusparseSDDMM_preprocess, cusparseSDDMM,
      sddmm(handle, opA, opB, alpha, matA, matB, beta, matC, compute, workspace), cusparseOperation_t opA,
      cusparseOperation_t opB, const void *alpha, cusparseConstDnMatDescr_t matA,
      cusparseConstDnMatDescr_t matB, const void *beta, cusparseSpMatDescr_t matC, cudaDataType compute,
      cusparseSDDMMAlg_t)
