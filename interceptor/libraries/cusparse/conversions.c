// Conversions between sparse formats, and sorts.
#include "sparse.h"

enum { ACTION_SYMBOLIC, ACTION_NUMERIC };

EXPORT cusparseStatus_t cusparseCreateIdentityPermutation(cusparseHandle_t handle, int n, int *p) {
    ENTER();
    TRY(handle_use(handle));
    EXPECT(n >= 0 && (p || !n));
    return derive(handle,
                  (struct derivation){.kind = STRIDED_COPY, .to = narrow(p, 0), .count = n, .stride = 1});
}

static struct sparse coo(int m, int n, int nnz, const int *rows, const int *columns, int base) {
    struct sparse a = sparse_matrix(m, n, nnz, NULL, R_32F);
    a.rows = narrow(rows, base), a.columns = narrow(columns, base);
    return a;
}

static struct sparse pattern(int m, int n, int nnz, const int *offsets, const int *columns, int base) {
    return csr(m, n, nnz, NULL, R_32F, offsets, columns, base);
}

EXPORT cusparseStatus_t cusparseXcoo2csr(cusparseHandle_t handle, const int *rows, int nnz, int m,
                                         int *offsets, cusparseIndexBase_t base) {
    ENTER();
    TRY(handle_use(handle));
    struct sparse a = coo(m, 0, nnz, rows, NULL, base);
    TRY(check_sparse(a));
    EXPECT((rows || !nnz) && (offsets || !m));
    return derive(handle, (struct derivation){
                              .kind = FIRST_ENTRIES, .to = narrow(offsets, base), .a = a, .count = a.m + 1});
}

EXPORT cusparseStatus_t cusparseXcsr2coo(cusparseHandle_t handle, const int *offsets, int nnz, int m,
                                         int *rows, cusparseIndexBase_t base) {
    ENTER();
    TRY(handle_use(handle));
    struct sparse a = pattern(m, 0, nnz, offsets, NULL, base);
    TRY(check_sparse(a));
    EXPECT((offsets && rows) || !nnz);
    return derive(
        handle, (struct derivation){.kind = ROWS_OF_ENTRIES, .to = narrow(rows, base), .a = a, .count = nnz});
}

// Sorts the entries by row and then by column, and the permutation with them if there is one.
static int sort(cusparseHandle_t handle, struct sparse a, int *permutation, struct workspace *workspace) {
    TRY(handle_use(handle));
    TRY(check_sparse(a));
    struct sorter sorter = take_sorter(workspace, a.entries);
    if (!a.entries && !workspace->is_query)
        return SUCCESS;
    SETTLE(workspace);
    if (!a.columns.data || !(a.offsets.data || a.rows.data))
        return INVALID("both arrays of indices");
    struct indices sources = narrow(permutation, 0);
    TRY(sorter_list(handle, &sorter, 0, (struct listing){.a = a, .sources = sources, .count = a.entries}));
    TRY(sorter_sort(handle, &sorter));
    return sorter_unpack(
        handle, &sorter,
        (struct unpacking){.result = {.rows = a.rows, .columns = a.columns}, .sources = sources});
}

static int sort_compressed(cusparseHandle_t handle, int m, int n, int nnz, cusparseMatDescr_t descrA,
                           const int *offsets, int *indices, int *permutation, void *buffer) {
    EXPECT_LIVE(descrA, MATRIX_DESCRIPTOR);
    return sort(handle, pattern(m, n, nnz, offsets, indices, descrA->index_base), permutation,
                BUFFER(buffer));
}

#define SORT_BUFFER_SIZE(name)                                                                               \
    EXPORT cusparseStatus_t name(cusparseHandle_t handle, int m, int n, int nnz, const int *, const int *,   \
                                 size_t *size) {                                                             \
        ENTER();                                                                                             \
        return sort(handle, coo(m, n, nnz, NULL, NULL, 0), NULL, QUERY(size));                               \
    }
SORT_BUFFER_SIZE(cusparseXcoosort_bufferSizeExt)
SORT_BUFFER_SIZE(cusparseXcsrsort_bufferSizeExt)
SORT_BUFFER_SIZE(cusparseXcscsort_bufferSizeExt)

EXPORT cusparseStatus_t cusparseXcoosortByRow(cusparseHandle_t handle, int m, int n, int nnz, int *rows,
                                              int *columns, int *permutation, void *buffer) {
    ENTER();
    return sort(handle, coo(m, n, nnz, rows, columns, 0), permutation, BUFFER(buffer));
}

EXPORT cusparseStatus_t cusparseXcoosortByColumn(cusparseHandle_t handle, int m, int n, int nnz, int *rows,
                                                 int *columns, int *permutation, void *buffer) {
    ENTER();
    return sort(handle, coo(n, m, nnz, columns, rows, 0), permutation, BUFFER(buffer));
}

EXPORT cusparseStatus_t cusparseXcsrsort(cusparseHandle_t handle, int m, int n, int nnz,
                                         const cusparseMatDescr_t descrA, const int *offsets, int *columns,
                                         int *permutation, void *buffer) {
    ENTER();
    return sort_compressed(handle, m, n, nnz, descrA, offsets, columns, permutation, buffer);
}

EXPORT cusparseStatus_t cusparseXcscsort(cusparseHandle_t handle, int m, int n, int nnz,
                                         const cusparseMatDescr_t descrA, const int *offsets, int *rows,
                                         int *permutation, void *buffer) {
    ENTER();
    return sort_compressed(handle, n, m, nnz, descrA, offsets, rows, permutation, buffer);
}

static int transpose(cusparseHandle_t handle, struct sparse a, struct sparse result, int action,
                     struct workspace *workspace) {
    TRY(handle_use(handle));
    TRY(check_sparse(a));
    EXPECT(action == ACTION_SYMBOLIC || action == ACTION_NUMERIC);
    struct sorter sorter = take_sorter(workspace, a.entries);
    SETTLE(workspace);
    if (a.entries && !(a.offsets.data && a.columns.data && result.offsets.data && result.columns.data))
        return INVALID("the offsets and indices of both matrices");
    if (a.entries && action == ACTION_NUMERIC && !(a.values && result.values))
        return INVALID("the values of both matrices");
    TRY(sorter_list(handle, &sorter, 0, (struct listing){.a = a, .count = a.entries, .by_columns = true}));
    TRY(sorter_sort(handle, &sorter));
    struct indices sources = wide((int64_t *)sorter.spare);
    TRY(sorter_unpack(handle, &sorter, (struct unpacking){.result = result, .sources = sources}));
    if (action == ACTION_SYMBOLIC)
        return SUCCESS;
    return move(handle, (struct move){.to = result.values,
                                      .from = a.values,
                                      .from_places = sources,
                                      .count = a.entries,
                                      .size = facts_of(a.type).size});
}

#define CSR_TO_CSC(name, last, workspace)                                                                    \
    EXPORT cusparseStatus_t name(cusparseHandle_t handle, int m, int n, int nnz, const void *values,         \
                                 const int *offsets, const int *columns, void *new_values, int *new_offsets, \
                                 int *rows, cudaDataType type, cusparseAction_t action,                      \
                                 cusparseIndexBase_t base, cusparseCsr2CscAlg_t, last) {                     \
        ENTER();                                                                                             \
        return transpose(handle, csr(m, n, nnz, values, type, offsets, columns, base),                       \
                         csr(n, m, nnz, new_values, type, new_offsets, rows, base), action, workspace);      \
    }
CSR_TO_CSC(cusparseCsr2cscEx2_bufferSize, size_t *size, QUERY(size))
CSR_TO_CSC(cusparseCsr2cscEx2, void *buffer, BUFFER(buffer))
