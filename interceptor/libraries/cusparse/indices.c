// The steps from which conversions, sorts and sparse results are made.
#include "sparse.h"

enum { SCAN_BLOCKS = BLOCK_THREADS, LEAST_CHUNK = 4 * BLOCK_THREADS };

int derive(cusparseHandle_t handle, struct derivation derivation) {
    return launch_over(handle, &index_kernels, "sparse_derive", R_64I, derivation.count, &derivation);
}

int move(cusparseHandle_t handle, struct move move) {
    return launch_over(handle, &index_kernels, "sparse_move", R_64I, move.count, &move);
}

int64_t *take_totals(struct workspace *workspace) {
    return workspace_take(workspace, SCAN_BLOCKS, sizeof(int64_t));
}

int scan(cusparseHandle_t handle, struct indices from, struct indices to, int64_t count, int64_t *totals) {
    int64_t chunk = align_up(divide_up(MAX(count, 1), SCAN_BLOCKS), LEAST_CHUNK);
    struct scan s = {
        .from = from, .to = to, .totals = totals, .count = count, .chunk = chunk, .finds_totals = true};
    struct extent grid = {.x = divide_up(count, chunk)};
    if (grid.x > 1)
        TRY(launch(handle, &index_kernels, "sparse_scan", R_64I, grid, &s));
    s.finds_totals = false;
    return launch(handle, &index_kernels, "sparse_scan", R_64I, grid, &s);
}

struct sorter take_sorter(struct workspace *workspace, int64_t count) {
    struct sorter sorter = {.count = count, .shift = 32};
    sorter.records = workspace_take(workspace, count + 1, sizeof(struct record));
    sorter.spare = workspace_take(workspace, count + 1, sizeof(struct record));
    sorter.totals = take_totals(workspace);
    return sorter;
}

int sorter_list(cusparseHandle_t handle, struct sorter *sorter, int64_t first, struct listing listing) {
    listing.records = sorter->records + first, listing.first_source += first, listing.shift = sorter->shift;
    return launch_over(handle, &index_kernels, "sparse_list", R_64I, listing.count, &listing);
}

int sorter_sort(cusparseHandle_t handle, struct sorter *sorter) {
    struct merge m = {.to = sorter->records, .count = sorter->count};
    if (m.count > 1)
        TRY(launch(handle, &index_kernels, "sparse_sort_tiles", R_64I,
                   (struct extent){.x = divide_up(m.count, SORT_TILE)}, &m));
    for (m.run = SORT_TILE; m.run < m.count; m.run *= 2) {
        m.from = sorter->records, m.to = sorter->spare;
        TRY(launch_over(handle, &index_kernels, "sparse_merge", R_64I, m.count, &m));
        sorter->spare = sorter->records, sorter->records = m.to;
    }
    return SUCCESS;
}

int sorter_number_keys(cusparseHandle_t handle, struct sorter *sorter) {
    struct indices positions = wide((int64_t *)sorter->spare);
    TRY(derive(
        handle,
        (struct derivation){
            .kind = STARTS_OF_RUNS, .to = positions, .records = sorter->records, .count = sorter->count}));
    return scan(handle, positions, positions, sorter->count, sorter->totals);
}

int sorter_unpack(cusparseHandle_t handle, const struct sorter *sorter, struct unpacking unpacking) {
    unpacking.records = sorter->records, unpacking.count = sorter->count, unpacking.shift = sorter->shift;
    int64_t offsets = unpacking.result.offsets.data ? unpacking.result.m + 1 : 0;
    return launch_over(handle, &index_kernels, "sparse_unpack", R_64I, MAX(sorter->count, offsets),
                       &unpacking);
}
