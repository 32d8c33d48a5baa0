#include "schedule.h"

// One block is quicker than a launch for a level that it finishes in a few rounds.
enum { MOST_ROUNDS = 4 };
// So that no kernel runs for long.
enum { MOST_LEVELS_PER_LAUNCH = 4096 };

struct schedule take_schedule(struct workspace *workspace, struct sparse a) {
    int64_t m = rows_of(a), most = values_of(a);
    struct schedule s = {.m = m};
    s.levels.zero_pivot = workspace_take(workspace, 1, sizeof(int64_t));
    s.levels.order = wide(workspace_take(workspace, m, sizeof(int64_t)));
    s.levels.starts = wide(workspace_take(workspace, m + 1, sizeof(int64_t)));
    s.offsets = workspace_take(workspace, m + 1, sizeof(int64_t));
    s.columns = workspace_take(workspace, most, sizeof(int64_t));
    s.sources = workspace_take(workspace, m + most, sizeof(int64_t));
    s.values = workspace_take(workspace, m + most, facts_of(a.type).size);
    return s;
}

static int64_t *zeros(int64_t count) {
    return calloc(count + 1, sizeof(int64_t));
}

static int download(cusparseHandle_t handle, struct indices array, int64_t count, int64_t *to) {
    TRY(read_back(handle, to, array.data, count * (array.is_wide ? sizeof(int64_t) : sizeof(int))));
    // From the end, since narrow indices are widened in place.
    for (int64_t i = count - 1; i >= 0; i--) {
        int narrow_index;
        memcpy(&narrow_index, (char *)to + i * sizeof(int), sizeof(int));
        to[i] = (array.is_wide ? to[i] : narrow_index) - array.base;
    }
    return SUCCESS;
}

static int download_rows(cusparseHandle_t handle, struct sparse a, int64_t *rows) {
    if (!a.offsets.data || !a.entries)
        return download(handle, a.rows, a.entries, rows);
    SCOPED int64_t *offsets = zeros(a.m + 1);
    REQUIRE_OR(offsets, ALLOC_FAILED);
    TRY(download(handle, a.offsets, a.m + 1, offsets));
    for (int64_t row = 0; row < a.m; row++) {
        if (offsets[0] || offsets[row] > offsets[row + 1] || offsets[a.m] != a.entries ||
            offsets[row + 1] > a.entries)
            return INVALID("offsets that rise from the base to the number of entries");
        for (int64_t entry = offsets[row]; entry < offsets[row + 1]; entry++)
            rows[entry] = row;
    }
    return SUCCESS;
}

// The row and column of each value, after the transposition.
static int find_places(cusparseHandle_t handle, struct sparse a, int64_t *rows, int64_t *columns) {
    if (a.is_transposed) {
        int64_t *stored_rows = columns;
        columns = rows, rows = stored_rows;
    }
    TRY(download_rows(handle, a, rows));
    TRY(download(handle, a.columns, a.entries, columns));
    int size = a.block_height * a.block_width;
    for (int64_t entry = a.entries - 1; entry >= 0; entry--) {
        int64_t row = rows[entry], column = columns[entry];
        if (row < 0 || row >= a.m || column < 0 || column >= a.n)
            return INVALID("indices inside the matrix");
        for (int k = 0; k < size; k++) {
            int i = a.blocks_by_columns ? k % a.block_height : k / a.block_width;
            int j = a.blocks_by_columns ? k / a.block_height : k % a.block_width;
            rows[entry * size + k] = row * a.block_height + i,
                                columns[entry * size + k] = column * a.block_width + j;
        }
    }
    return SUCCESS;
}

// A stable counting sort of the numbers below `count`, less those whose key is negative. `starts` is zeroed.
static void group_by_key(const int64_t *keys, int64_t count, int64_t groups, int64_t *starts,
                         int64_t *members) {
    for (int64_t i = 0; i < count; i++)
        if (keys[i] >= 0)
            starts[keys[i]]++;
    for (int64_t group = 1; group <= groups; group++)
        starts[group] += starts[group - 1];
    for (int64_t i = count - 1; i >= 0; i--)
        if (keys[i] >= 0)
            members[--starts[keys[i]]] = i;
}

// Finds each row's diagonal, and gives the row -1 to it and to each value of the other triangle.
static int separate_triangle(int64_t m, int64_t count, int64_t *rows, const int64_t *columns, bool is_lower,
                             int64_t *diagonal) {
    memset(diagonal, -1, m * sizeof *diagonal);
    for (int64_t i = 0; i < count; i++) {
        if (rows[i] == columns[i] && diagonal[rows[i]] >= 0)
            return INVALID("at most one entry for each place on the diagonal");
        if (rows[i] == columns[i])
            diagonal[rows[i]] = i;
        if (is_lower ? columns[i] >= rows[i] : columns[i] <= rows[i])
            rows[i] = -1;
    }
    return SUCCESS;
}

// Returns how many levels there are.
static int64_t find_levels(int64_t m, const int64_t *offsets, const int64_t *columns, bool is_lower,
                           int64_t *levels) {
    int64_t count = 0;
    for (int64_t step = 0; step < m; step++) {
        int64_t row = is_lower ? step : m - 1 - step;
        for (int64_t entry = offsets[row]; entry < offsets[row + 1]; entry++)
            levels[row] = MAX(levels[row], levels[columns[entry]] + 1);
        count = MAX(count, levels[row] + 1);
    }
    return count;
}

static int upload(cusparseHandle_t handle, void *to, const int64_t *from, int64_t count) {
    CUstream stream = handle->base.stream;
    if (count)
        TRY(STATUS_OF(cuMemcpyHtoDAsync_v2((CUdeviceptr)to, from, count * sizeof *from, stream)));
    return STATUS_OF(cuStreamSynchronize(stream));
}

int schedule_analyse(cusparseHandle_t handle, struct schedule *s, struct sparse a, bool is_lower,
                     bool has_unit_diagonal) {
    int64_t m = s->m, count = values_of(a);
    SCOPED int64_t *rows = zeros(count), *columns = zeros(count), *sources = zeros(m + count);
    SCOPED int64_t *offsets = zeros(m), *levels = zeros(m), *order = zeros(m), *starts = zeros(m);
    REQUIRE_OR(rows && columns && sources && offsets && levels && order && starts, ALLOC_FAILED);
    TRY(find_places(handle, a, rows, columns));
    TRY(separate_triangle(m, count, rows, columns, is_lower, sources));
    group_by_key(rows, count, m, offsets, sources + m);
    s->entries = offsets[m];
    int64_t *kept_columns = rows, zero_pivot = -1;
    for (int64_t entry = 0; entry < s->entries; entry++)
        kept_columns[entry] = columns[sources[m + entry]];
    s->level_count = find_levels(m, offsets, kept_columns, is_lower, levels);
    group_by_key(levels, m, s->level_count, starts, order);
    for (int64_t row = m - 1; row >= 0 && !has_unit_diagonal; row--)
        zero_pivot = sources[row] < 0 ? row : zero_pivot;
    TRY(upload(handle, s->levels.zero_pivot, &zero_pivot, 1));
    TRY(upload(handle, s->levels.order.data, order, m));
    TRY(upload(handle, s->levels.starts.data, starts, s->level_count + 1));
    TRY(upload(handle, s->offsets, offsets, m + 1));
    TRY(upload(handle, s->columns, kept_columns, s->entries));
    TRY(upload(handle, s->sources, sources, m + s->entries));
    REQUIRE_OR(s->level_starts = duplicate(starts, (s->level_count + 1) * sizeof *starts), ALLOC_FAILED);
    return SUCCESS;
}

int schedule_run(cusparseHandle_t handle, const struct schedule *s, const char *name, int type,
                 struct levels *levels, struct tiling tiling, void *argument) {
    const int64_t *starts = s->level_starts;
    for (int64_t first = 0, end; first < s->level_count && tiling.columns; first = end) {
        int64_t last = MIN(s->level_count, first + MOST_LEVELS_PER_LAUNCH);
        for (end = first; end < last && starts[end + 1] - starts[end] <= MOST_ROUNDS * teams_of(tiling);)
            end++;
        bool is_wide = end == first;
        tiling.rows = is_wide ? starts[++end] - starts[first] : 1;
        levels->first = first, levels->end = end;
        TRY(launch_tiles(handle, &solve_kernels, name, type, tiling, argument));
    }
    return SUCCESS;
}
