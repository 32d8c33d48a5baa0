// The analysis of a triangular matrix: which rows can be worked on together. The host does it, once.
#pragma once

#include "sparse.h"

struct schedule {
    int64_t m, entries;  // Those beside the diagonal.
    int64_t level_count;
    int64_t *level_starts;  // The host's copy. Null before the analysis.
    // The rest are on the device.
    struct levels levels;
    int64_t *offsets, *columns;
    int64_t *sources;  // Which of the matrix's values each row's diagonal is, or -1, and then each entry.
    void *values;      // Room for those values.
};

struct schedule take_schedule(struct workspace *workspace, struct sparse a);

// Takes the lower or upper triangle of a, after its transposition. A missing diagonal is a zero pivot.
int schedule_analyse(cusparseHandle_t handle, struct schedule *schedule, struct sparse a, bool is_lower,
                     bool has_unit_diagonal);

// Launches a kernel for all the levels. `levels` and `tiling` are parts of its argument.
int schedule_run(cusparseHandle_t handle, const struct schedule *schedule, const char *name, int type,
                 struct levels *levels, struct tiling tiling, void *argument);
