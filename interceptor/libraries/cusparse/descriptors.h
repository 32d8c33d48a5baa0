// What describes a matrix or a vector, and the views that the routines take of it.
#pragma once

#include "../base/handle.h"
#include "../base/status.h"
#include "kernels/arguments.h"
#include "types.h"

// The marks of live objects.
enum {
    LIVE_HANDLE = 0x73707273,
    MATRIX_DESCRIPTOR,
    SPARSE_MATRIX,
    SPARSE_VECTOR,
    DENSE_MATRIX,
    DENSE_VECTOR,
    SPGEMM_DESCRIPTOR,
    SOLVER,
};

struct triangle {
    int fill, diagonal;
};

struct cusparseMatDescr {
    struct handle base;
    struct triangle triangle;
    int kind, index_base;
};

struct sparse_descriptor {
    struct handle base;
    struct sparse view;
    struct triangle triangle;
    int format;
};

struct dense_descriptor {
    struct handle base;
    struct dense view;
    int64_t leading, batch_stride;
    int order;
};

// Says what the call expected, and gives INVALID_VALUE.
#define INVALID(format, ...)                                                                                 \
    (say_once("%s was given an invalid value: it expects " format,                                           \
              called_function __VA_OPT__(, ) __VA_ARGS__),                                                   \
     INVALID_VALUE)
#define EXPECT_LIVE(object, mark)                                                                            \
    TRY(handle_is_live(object, mark) ? SUCCESS : INVALID(#object " to be a live " #mark))

// Both also serve the objects of other files. As with free, null may be destroyed.
int object_create(void *result, uint32_t mark, const void *contents, size_t size);
int object_destroy(const void *object, uint32_t mark);

// A matrix of the older functions, whose descriptor holds only its properties.
struct described {
    struct sparse view;
    cusparseMatDescr_t descriptor;
    int direction;
};

int view_of_described(struct described matrix, struct sparse *view);

// These apply an operation to a view.
int operate_sparse(struct sparse *a, int operation);
int operate_dense(struct dense *a, int operation);

int check_sparse(struct sparse a);
int check_dense(struct dense a);
// For the calls that read or write the arrays.
int check_sparse_arrays(struct sparse a);
int check_dense_array(struct dense a);
int check_shape(const char *name, int64_t rows, int64_t columns, int64_t wanted_rows, int64_t wanted_columns);

static inline struct indices narrow(const int *data, int base) {
    return (struct indices){.data = (void *)data, .base = base};
}

static inline struct indices wide(const int64_t *data) {
    return (struct indices){.data = (void *)data, .is_wide = true};
}

// One matrix of single numbers, as yet without indices.
static inline struct sparse sparse_matrix(int64_t m, int64_t n, int64_t entries, const void *values,
                                          int type) {
    return (struct sparse){.values = (void *)values,
                           .m = m,
                           .n = n,
                           .entries = entries,
                           .block_height = 1,
                           .block_width = 1,
                           .batches = 1,
                           .type = type};
}

static inline struct sparse sparse_vector(int64_t size, int64_t entries, struct indices places,
                                          const void *values, int type) {
    struct sparse x = sparse_matrix(1, size, entries, values, type);
    x.columns = places, x.row_length = entries;
    return x;
}

static inline struct sparse csr(int m, int n, int entries, const void *values, int type, const int *offsets,
                                const int *columns, int base) {
    struct sparse a = sparse_matrix(m, n, entries, values, type);
    a.offsets = narrow(offsets, base), a.columns = narrow(columns, base);
    return a;
}

static inline struct sparse in_blocks(struct sparse a, int height, int width) {
    a.block_height = height, a.block_width = width;
    return a;
}

static inline struct dense by_columns(int64_t m, int64_t n, int64_t leading, const void *values, int type) {
    return (struct dense){.values = (void *)values,
                          .m = m,
                          .n = n,
                          .row_step = 1,
                          .column_step = leading,
                          .batches = 1,
                          .type = type};
}

static inline struct dense dense_vector(int64_t size, const void *values, int type) {
    return by_columns(size, 1, size, values, type);
}

static inline struct dense transposed(struct dense a) {
    struct dense result = a;
    result.m = a.n, result.n = a.m, result.row_step = a.column_step, result.column_step = a.row_step;
    return result;
}

static inline int64_t rows_of(struct sparse a) {
    return a.is_transposed ? a.n * a.block_width : a.m * a.block_height;
}

static inline int64_t columns_of(struct sparse a) {
    return a.is_transposed ? a.m * a.block_height : a.n * a.block_width;
}

static inline int64_t values_of(struct sparse a) {
    return a.entries * a.block_height * a.block_width;
}
