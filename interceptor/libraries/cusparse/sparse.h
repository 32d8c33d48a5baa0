// What cuSPARSE's files give each other. Each routine returns a status.
#pragma once

#include "descriptors.h"
#include "workspace.h"

struct cusparseContext {
    struct handle base;
    int pointer_mode;
};

// handle.c

int handle_use(cusparseHandle_t handle);

static inline struct scalar scalar_of(cusparseHandle_t handle, const void *pointer, int type) {
    return scalar_at(pointer, type, handle->pointer_mode);
}

// launch.c

extern struct kernels index_kernels, product_kernels, entry_kernels, solve_kernels;

// The kernel is the one that computes with `type`.
int launch(cusparseHandle_t handle, struct kernels *kernels, const char *name, int type, struct extent grid,
           void *argument);
// For a kernel that shares `count` items among its threads. None launches nothing.
int launch_over(cusparseHandle_t handle, struct kernels *kernels, const char *name, int type, int64_t count,
                void *argument);
// Gives each row up to `most_lanes` lanes, and slices for about `terms` terms in each cell.
struct tiling tile(int64_t rows, int64_t columns, int64_t batches, int most_lanes, int64_t terms);
// Wide where the matrix's rows are contiguous.
int lanes_for(struct dense matrix);
int teams_of(struct tiling tiling);
struct extent grid_of(struct tiling tiling);
int launch_tiles(cusparseHandle_t handle, struct kernels *kernels, const char *name, int type,
                 struct tiling tiling, void *argument);

// Waits for the stream, so it refuses inside a capture.
int read_back(cusparseHandle_t handle, void *to, const void *from, size_t bytes);
// Copies a result to where the pointer mode says.
int deliver(cusparseHandle_t handle, void *result, const void *from, size_t bytes);

// indices.c

int derive(cusparseHandle_t handle, struct derivation derivation);
int move(cusparseHandle_t handle, struct move move);

int64_t *take_totals(struct workspace *workspace);
// `to` gets count + 1 sums, and may be `from`.
int scan(cusparseHandle_t handle, struct indices from, struct indices to, int64_t count, int64_t *totals);

struct sorter {
    struct record *records, *spare;
    int64_t *totals;
    int64_t count;
    int shift;
};

// For columns below 2^32, unless the shift is then raised.
struct sorter take_sorter(struct workspace *workspace, int64_t count);
// Lists records from `first` on. The sorter fills in the listing's records and shift.
int sorter_list(cusparseHandle_t handle, struct sorter *sorter, int64_t first, struct listing listing);
int sorter_sort(cusparseHandle_t handle, struct sorter *sorter);
// Then the spare memory tells, for each record and for the end, how many distinct keys start before it.
int sorter_number_keys(cusparseHandle_t handle, struct sorter *sorter);
// The sorter fills in the unpacking's records, count and shift.
int sorter_unpack(cusparseHandle_t handle, const struct sorter *sorter, struct unpacking unpacking);

// products.c

int check_product_types(int a, int b, int c, int compute);
int scale_dense(cusparseHandle_t handle, struct dense c, struct scalar beta, struct dense addend);
// Without atomics, so a is not transposed, and its entries are in the order of their rows.
int multiply_rows(cusparseHandle_t handle, struct product product, int type);
// b is described as it is stored.
int bsrmm(cusparseHandle_t handle, struct described a, int operation_a, struct dense b, int operation_b,
          struct dense c, const void *alpha, const void *beta);

// vectors.c

int gather(cusparseHandle_t handle, struct sparse x, struct dense y);
int scatter(cusparseHandle_t handle, struct sparse x, struct dense y);
// Without a beta, the rest of y is left alone.
int axpby(cusparseHandle_t handle, const void *alpha, struct sparse x, const void *beta, struct dense y);

// selections.c

int count_nonzeros(cusparseHandle_t handle, int direction, cusparseMatDescr_t descriptor, struct dense a,
                   int *counts, int *total);
int dense_to_compressed(cusparseHandle_t handle, struct dense a, const int *counts, struct described result);
int compressed_to_dense(cusparseHandle_t handle, struct described a, struct dense result);
int count_above(cusparseHandle_t handle, struct described a, double tolerance, int *counts, int *total);
int keep_above(cusparseHandle_t handle, struct described a, double tolerance, const int *counts,
               struct described result);

// assembly.c

// c = alpha a + beta b.
int csrgeam2(cusparseHandle_t handle, const void *alpha, struct described a, const void *beta,
             struct described b, struct described c, struct workspace *workspace);

// triangular.c. The older solvers keep their analysis in memory of their own, since several may share a
// buffer.

enum solver_task { SUBSTITUTION, INCOMPLETE_LU, INCOMPLETE_CHOLESKY };

int solver_buffer_size(cusparseHandle_t handle, struct solver *info, int *size);
int solver_analyse(cusparseHandle_t handle, struct solver *info, enum solver_task task, struct described a,
                   int operation);
// b and x are described as they are stored.
int solver_substitute(cusparseHandle_t handle, struct solver *info, struct described a, int operation,
                      const void *alpha, struct dense b, struct dense x, int operation_bx);
int solver_factor(cusparseHandle_t handle, struct solver *info, enum solver_task task, struct described a);
int solver_boost(cusparseHandle_t handle, struct solver *info, bool boosts, const double *tolerance,
                 const void *boost, int type);

// tridiagonal.c

int solve_tridiagonal(cusparseHandle_t handle, struct tridiagonal systems, struct workspace *workspace);
