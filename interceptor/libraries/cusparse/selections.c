// Conversions to and from dense matrices, and the removal of small values.
#include "../base/scratch.h"
#include "sparse.h"

enum { SEGMENT_LENGTH = 32 };

static int check_conversion(cusparseHandle_t handle, struct sparse a, struct dense dense) {
    TRY(handle_use(handle));
    TRY(check_dense(dense));
    TRY(check_shape("the dense matrix", dense.m, dense.n, rows_of(a), columns_of(a)));
    if (a.type != dense.type || a.type == R_32I || a.type == R_64I)
        return UNSUPPORTED("a conversion between the data types %d and %d", a.type, dense.type);
    return a.batches == 1 && dense.batches == 1 ? SUCCESS : UNSUPPORTED("batches");
}

static int to_dense(cusparseHandle_t handle, struct sparse a, struct dense result,
                    struct workspace *workspace) {
    TRY(check_conversion(handle, a, result));
    SETTLE(workspace);
    TRY(check_sparse_arrays(a));
    TRY(check_dense_array(result));
    TRY(scale_dense(handle, result, constant(result.type, 0), (struct dense){}));
    struct update u = {.kind = ASSIGN, .x = a, .y = a.is_transposed ? transposed(result) : result};
    return launch_over(handle, &entry_kernels, "sparse_update", a.type, values_of(a), &u);
}

int compressed_to_dense(cusparseHandle_t handle, struct described described, struct dense result) {
    TRY(handle_use(handle));
    struct sparse a;
    TRY(view_of_described(described, &a));
    EXPECT(a.offsets.data || !a.m);
    // The older functions are not told how many entries there are.
    int end = a.offsets.base;
    if (a.m)
        TRY(read_back(handle, &end, (int *)a.offsets.data + a.m, sizeof end));
    a.entries = MAX(end - a.offsets.base, 0);
    return to_dense(handle, a, result, BUFFER(NULL));
}

static int run_selection(cusparseHandle_t handle, struct selection s, int type) {
    struct extent grid = {.x = divide_up(s.m, BLOCK_THREADS), .y = s.segments_per_row};
    return s.m ? launch(handle, &entry_kernels, "sparse_select", type, grid, &s) : SUCCESS;
}

static struct selection nonzeros_of(struct dense a, int64_t segment_length) {
    return (struct selection){.dense = a,
                              .m = a.m,
                              .segment_length = segment_length,
                              .segments_per_row = a.n ? divide_up(a.n, segment_length) : 1};
}

// Runs a selection of whole rows, and sums its counts.
static int count_rows(cusparseHandle_t handle, struct selection s, int type, int *counts, int *total) {
    EXPECT((counts || !s.m) && total);
    struct workspace workspace = {};
    size_t sums = (size_t)workspace_take(&workspace, s.m + 1, sizeof(int)),
           totals = (size_t)take_totals(&workspace);
    SCOPED_SCRATCH(scratch, .stream = handle->base.stream);
    TRY(STATUS_OF(scratch_take(&scratch, workspace.used)));
    int *offsets = scratch.memory + sums;
    s.counts = narrow(counts, 0);
    TRY(run_selection(handle, s, type));
    TRY(scan(handle, s.counts, narrow(offsets, 0), s.m, scratch.memory + totals));
    return deliver(handle, total, offsets + s.m, sizeof *total);
}

// Writes a selection of whole rows, whose counts are known.
static int write_rows(cusparseHandle_t handle, struct selection s, const int *counts) {
    EXPECT((counts && s.result.offsets.data) || !s.m);
    struct workspace workspace = {};
    take_totals(&workspace);
    SCOPED_SCRATCH(scratch, .stream = handle->base.stream);
    TRY(STATUS_OF(scratch_take(&scratch, workspace.used)));
    TRY(scan(handle, narrow(counts, 0), s.result.offsets, s.m, scratch.memory));
    s.counts = s.result.offsets, s.writes = true, s.result.entries = s.result.values ? INT32_MAX : 0;
    return run_selection(handle, s, s.result.type);
}

int count_nonzeros(cusparseHandle_t handle, int direction, cusparseMatDescr_t descrA, struct dense a,
                   int *counts, int *total) {
    TRY(handle_use(handle));
    EXPECT_LIVE(descrA, MATRIX_DESCRIPTOR);
    EXPECT(direction == DIRECTION_ROW || direction == DIRECTION_COLUMN);
    TRY(check_dense(a));
    TRY(check_dense_array(a));
    a = direction == DIRECTION_ROW ? a : transposed(a);
    return count_rows(handle, nonzeros_of(a, a.n), a.type, counts, total);
}

int dense_to_compressed(cusparseHandle_t handle, struct dense a, const int *counts, struct described result) {
    struct selection s = nonzeros_of(a, a.n);
    TRY(view_of_described(result, &s.result));
    TRY(check_conversion(handle, s.result, a));
    TRY(check_dense_array(a));
    return write_rows(handle, s, counts);
}

static int values_above(cusparseHandle_t handle, struct described a, double tolerance, struct selection *s) {
    TRY(handle_use(handle));
    *s = (struct selection){.m = a.view.m, .segments_per_row = 1, .tolerance = tolerance};
    TRY(view_of_described(a, &s->a));
    EXPECT(tolerance >= 0);
    return s->a.offsets.data || !s->m ? SUCCESS : INVALID("the offsets of the rows");
}

int count_above(cusparseHandle_t handle, struct described a, double tolerance, int *counts, int *total) {
    struct selection s;
    TRY(values_above(handle, a, tolerance, &s));
    return count_rows(handle, s, s.a.type, counts, total);
}

int keep_above(cusparseHandle_t handle, struct described a, double tolerance, const int *counts,
               struct described result) {
    struct selection s;
    TRY(values_above(handle, a, tolerance, &s));
    TRY(check_sparse_arrays(s.a));
    TRY(view_of_described(result, &s.result));
    return write_rows(handle, s, counts);
}

// The analysis leaves in the buffer where each segment's entries start.
static int from_dense(cusparseHandle_t handle, cusparseConstDnMatDescr_t matA, cusparseSpMatDescr_t matB,
                      bool writes, struct workspace *workspace) {
    EXPECT_LIVE(matA, DENSE_MATRIX);
    EXPECT_LIVE(matB, SPARSE_MATRIX);
    struct sparse b = matB->view;
    TRY(check_conversion(handle, b, matA->view));
    if (matB->format == FORMAT_BSR)
        return UNSUPPORTED("a result in BSR");
    struct selection s = nonzeros_of(b.is_transposed ? transposed(matA->view) : matA->view, SEGMENT_LENGTH);
    int64_t segments = s.m * s.segments_per_row, entries;
    int64_t *starts = workspace_take(workspace, segments + 1, sizeof *starts),
            *totals = take_totals(workspace);
    SETTLE(workspace);
    TRY(check_dense_array(s.dense));
    if (writes)
        TRY(check_sparse_arrays(b));
    s.counts = wide(starts), s.result = b, s.writes = writes;
    TRY(run_selection(handle, s, b.type));
    if (!writes) {
        TRY(scan(handle, s.counts, s.counts, segments, totals));
        TRY(read_back(handle, &entries, starts + segments, sizeof entries));
        if (matB->format != FORMAT_COO && !b.offsets.is_wide && entries >= INT32_MAX)
            return INVALID("64-bit offsets for %ld entries", entries);
        matB->view.entries = entries;
    }
    // In both steps, since a program may read the offsets after the first, or give them only to the second.
    return derive(handle, (struct derivation){.kind = STRIDED_COPY,
                                              .to = b.offsets,
                                              .from = s.counts,
                                              .stride = s.segments_per_row,
                                              .count = b.offsets.data ? b.m + 1 : 0});
}

#define DENSE_TO_SPARSE(name, last, writes, workspace)                                                       \
    EXPORT cusparseStatus_t name(cusparseHandle_t handle, cusparseConstDnMatDescr_t matA,                    \
                                 cusparseSpMatDescr_t matB, cusparseDenseToSparseAlg_t, last) {              \
        ENTER();                                                                                             \
        return from_dense(handle, matA, matB, writes, workspace);                                            \
    }
DENSE_TO_SPARSE(cusparseDenseToSparse_bufferSize, size_t *size, false, QUERY(size))
DENSE_TO_SPARSE(cusparseDenseToSparse_analysis, void *buffer, false, BUFFER(buffer))
DENSE_TO_SPARSE(cusparseDenseToSparse_convert, void *buffer, true, BUFFER(buffer))

#define SPARSE_TO_DENSE(name, last, workspace)                                                               \
    EXPORT cusparseStatus_t name(cusparseHandle_t handle, cusparseConstSpMatDescr_t matA,                    \
                                 cusparseDnMatDescr_t matB, cusparseSparseToDenseAlg_t, last) {              \
        ENTER();                                                                                             \
        EXPECT_LIVE(matA, SPARSE_MATRIX);                                                                    \
        EXPECT_LIVE(matB, DENSE_MATRIX);                                                                     \
        return to_dense(handle, matA->view, matB->view, workspace);                                          \
    }
SPARSE_TO_DENSE(cusparseSparseToDense_bufferSize, size_t *size, QUERY(size))
SPARSE_TO_DENSE(cusparseSparseToDense, void *buffer, BUFFER(buffer))
