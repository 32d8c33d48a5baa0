// Operations on a sparse and a dense vector.
#include "sparse.h"

enum { MOST_PARTIALS = 1024, ENTRIES_PER_PARTIAL = 8 * BLOCK_THREADS };

static int check_pair(cusparseHandle_t handle, struct sparse x, struct dense y) {
    TRY(handle_use(handle));
    TRY(check_sparse(x));
    if (x.type != y.type)
        return UNSUPPORTED("vectors of the different data types %d and %d", x.type, y.type);
    if (x.n > y.m)
        return INVALID("a dense vector of the sparse one's size %ld, not %ld", x.n, y.m);
    TRY(check_sparse_arrays(x));
    return x.entries ? check_dense_array(y) : SUCCESS;
}

#define EXPECT_VECTORS(vecX, vecY)                                                                           \
    do {                                                                                                     \
        EXPECT_LIVE(vecX, SPARSE_VECTOR);                                                                    \
        EXPECT_LIVE(vecY, DENSE_VECTOR);                                                                     \
    } while (0)

// `copy` tells the direction.
static int copy_entries(cusparseHandle_t handle, struct sparse x, struct dense y, struct move copy) {
    TRY(check_pair(handle, x, y));
    copy.count = x.entries, copy.size = facts_of(x.type).size;
    return move(handle, copy);
}

int gather(cusparseHandle_t handle, struct sparse x, struct dense y) {
    return copy_entries(handle, x, y,
                        (struct move){.to = x.values, .from = y.values, .from_places = x.columns});
}

int scatter(cusparseHandle_t handle, struct sparse x, struct dense y) {
    return copy_entries(handle, x, y,
                        (struct move){.to = y.values, .from = x.values, .to_places = x.columns});
}

static int check_update(cusparseHandle_t handle, struct sparse x, struct dense y) {
    TRY(check_pair(handle, x, y));
    return check_product_types(x.type, y.type, y.type, facts_of(y.type).arithmetic);
}

int axpby(cusparseHandle_t handle, const void *alpha, struct sparse x, const void *beta, struct dense y) {
    TRY(check_update(handle, x, y));
    EXPECT(alpha);
    int type = facts_of(y.type).arithmetic;
    if (beta)
        TRY(scale_dense(handle, y, scalar_of(handle, beta, type), (struct dense){}));
    struct update u = {
        .kind = ADD_MULTIPLE, .x = x, .y = transposed(y), .factor = scalar_of(handle, alpha, type)};
    return launch_over(handle, &entry_kernels, "sparse_update", type, x.entries, &u);
}

// A long vector is cut into the rows of a matrix, whose products are then summed.
static int dot(cusparseHandle_t handle, int operation, cusparseConstSpVecDescr_t vecX,
               cusparseConstDnVecDescr_t vecY, void *result, int compute, struct workspace *workspace) {
    EXPECT_VECTORS(vecX, vecY);
    struct sparse x = vecX->view;
    TRY(check_pair(handle, x, vecY->view));
    TRY(check_product_types(x.type, x.type, compute, compute));
    TRY(operate_sparse(&x, operation));
    int type = facts_of(compute).arithmetic;
    int64_t parts = MIN(divide_up(x.entries, ENTRIES_PER_PARTIAL), MOST_PARTIALS);
    void *partials = workspace_take(workspace, parts, facts_of(type).size);
    void *sum = workspace_take(workspace, 1, facts_of(compute).size);
    SETTLE(workspace);
    EXPECT(result);
    struct product p = {.a = x, .b = vecY->view, .alpha = constant(type, 1)};
    if (parts > 1) {
        p.a.m = parts, p.a.row_length = divide_up(x.entries, parts),
        p.c = dense_vector(parts, partials, type);
        TRY(multiply_rows(handle, p, type));
        p.a = sparse_vector(parts, parts, (struct indices){}, partials, type), p.b = (struct dense){};
    }
    p.c = dense_vector(1, sum, compute);
    TRY(multiply_rows(handle, p, type));
    return deliver(handle, result, sum, facts_of(compute).size);
}

EXPORT cusparseStatus_t cusparseSpVV_bufferSize(cusparseHandle_t handle, cusparseOperation_t opX,
                                                cusparseConstSpVecDescr_t vecX,
                                                cusparseConstDnVecDescr_t vecY, const void *,
                                                cudaDataType compute, size_t *size) {
    ENTER();
    return dot(handle, opX, vecX, vecY, NULL, compute, QUERY(size));
}

EXPORT cusparseStatus_t cusparseSpVV(cusparseHandle_t handle, cusparseOperation_t opX,
                                     cusparseConstSpVecDescr_t vecX, cusparseConstDnVecDescr_t vecY,
                                     void *result, cudaDataType compute, void *buffer) {
    ENTER();
    return dot(handle, opX, vecX, vecY, result, compute, BUFFER(buffer));
}

EXPORT cusparseStatus_t cusparseGather(cusparseHandle_t handle, cusparseConstDnVecDescr_t vecY,
                                       cusparseSpVecDescr_t vecX) {
    ENTER();
    EXPECT_VECTORS(vecX, vecY);
    return gather(handle, vecX->view, vecY->view);
}

EXPORT cusparseStatus_t cusparseScatter(cusparseHandle_t handle, cusparseConstSpVecDescr_t vecX,
                                        cusparseDnVecDescr_t vecY) {
    ENTER();
    EXPECT_VECTORS(vecX, vecY);
    return scatter(handle, vecX->view, vecY->view);
}

EXPORT cusparseStatus_t cusparseAxpby(cusparseHandle_t handle, const void *alpha,
                                      cusparseConstSpVecDescr_t vecX, const void *beta,
                                      cusparseDnVecDescr_t vecY) {
    ENTER();
    EXPECT_VECTORS(vecX, vecY);
    EXPECT(beta);
    TRY(check_dense_array(vecY->view));
    return axpby(handle, alpha, vecX->view, beta, vecY->view);
}

EXPORT cusparseStatus_t cusparseRot(cusparseHandle_t handle, const void *cosine, const void *sine,
                                    cusparseSpVecDescr_t vecX, cusparseDnVecDescr_t vecY) {
    ENTER();
    EXPECT_VECTORS(vecX, vecY);
    TRY(check_update(handle, vecX->view, vecY->view));
    EXPECT(cosine && sine);
    int type = facts_of(vecX->view.type).arithmetic;
    struct update u = {.kind = ROTATE,
                       .x = vecX->view,
                       .y = transposed(vecY->view),
                       .factor = scalar_of(handle, cosine, type),
                       .sine = scalar_of(handle, sine, type)};
    return launch_over(handle, &entry_kernels, "sparse_update", type, u.x.entries, &u);
}
