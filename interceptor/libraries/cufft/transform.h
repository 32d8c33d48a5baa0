// Turns a transform into work on lines, one axis after another.
#pragma once

#include "schedule.h"

extern const struct transform_type {
    int code, in, out;
} transform_types[TRANSFORM_TYPES];

// What our kernels need for a problem.
struct preparation {
    struct schedule axes[MOST_RANK];
    CUdeviceptr tables;
};

// It waits only for its own work. The caller frees the tables, also after a failure.
int prepare(const struct problem *problem, struct preparation *preparation);

size_t work_bytes(const struct problem *problem);
// From the first element to the last.
size_t input_bytes(const struct problem *problem, bool in_place);
int execute(const struct problem *problem, const struct preparation *preparation, struct execution execution);
