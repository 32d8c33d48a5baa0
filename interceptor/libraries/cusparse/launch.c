// Launching the kernels, and fetching their results.
#include "sparse.h"

static const char indices_ptx[] = {
#embed "sparse_indices.ptx" suffix(, 0)
};
static const char products_ptx[] = {
#embed "sparse_products.ptx" suffix(, 0)
};
static const char entries_ptx[] = {
#embed "sparse_entries.ptx" suffix(, 0)
};
static const char solves_ptx[] = {
#embed "sparse_solves.ptx" suffix(, 0)
};
struct kernels index_kernels = {.ptx = indices_ptx}, product_kernels = {.ptx = products_ptx},
               entry_kernels = {.ptx = entries_ptx}, solve_kernels = {.ptx = solves_ptx};

enum { TERMS_PER_SLICE = 4, CONTIGUOUS_LANES = 32, STRIDED_LANES = 4 };

int launch(cusparseHandle_t handle, struct kernels *kernels, const char *name, int type, struct extent grid,
           void *argument) {
    grid.x = MIN(grid.x, MOST_BLOCKS);
    return STATUS_OF(gpu_launch(kernels, name, facts_of(type).arithmetic, grid,
                                (struct extent){.x = BLOCK_THREADS}, argument, handle->base.stream));
}

int launch_over(cusparseHandle_t handle, struct kernels *kernels, const char *name, int type, int64_t count,
                void *argument) {
    struct extent grid = {.x = divide_up(count, BLOCK_THREADS)};
    return count ? launch(handle, kernels, name, type, grid, argument) : SUCCESS;
}

// The exponent of the first power of two that reaches `count`.
static int bits_for(int64_t count) {
    return count > 1 ? 64 - __builtin_clzll(count - 1) : 0;
}

struct tiling tile(int64_t rows, int64_t columns, int64_t batches, int most_lanes, int64_t terms) {
    int lane_bits = bits_for(MIN(columns, most_lanes));
    return (struct tiling){.rows = rows,
                           .columns = columns,
                           .batches = batches,
                           .lane_bits = lane_bits,
                           .slice_bits = MIN(bits_for(terms / TERMS_PER_SLICE), BLOCK_BITS - lane_bits)};
}

int lanes_for(struct dense matrix) {
    return matrix.column_step == 1 ? CONTIGUOUS_LANES : STRIDED_LANES;
}

int teams_of(struct tiling tiling) {
    return BLOCK_THREADS >> (tiling.lane_bits + tiling.slice_bits);
}

struct extent grid_of(struct tiling tiling) {
    return (struct extent){.x = divide_up(tiling.rows, teams_of(tiling)),
                           .y = divide_up(tiling.columns, 1 << tiling.lane_bits),
                           .z = tiling.batches};
}

int launch_tiles(cusparseHandle_t handle, struct kernels *kernels, const char *name, int type,
                 struct tiling tiling, void *argument) {
    return tiling.rows && tiling.columns ? launch(handle, kernels, name, type, grid_of(tiling), argument)
                                         : SUCCESS;
}

int read_back(cusparseHandle_t handle, void *to, const void *from, size_t bytes) {
    int is_capturing;
    TRY(STATUS_OF(cuStreamIsCapturing(handle->base.stream, &is_capturing)));
    if (is_capturing)
        return UNSUPPORTED("a capture, since the host must wait for a result");
    if (bytes)
        TRY(STATUS_OF(cuMemcpyDtoHAsync_v2(to, (CUdeviceptr)from, bytes, handle->base.stream)));
    return STATUS_OF(cuStreamSynchronize(handle->base.stream));
}

int deliver(cusparseHandle_t handle, void *result, const void *from, size_t bytes) {
    if (handle->pointer_mode == POINTER_MODE_HOST)
        return read_back(handle, result, from, bytes);
    return STATUS_OF(cuMemcpyAsync((CUdeviceptr)result, (CUdeviceptr)from, bytes, handle->base.stream));
}
