// Every operation runs twice: to check its arguments and measure its workspace, and then to launch.
#pragma once

#include "../../base/gpu.h"
#include "../kernels/arguments.h"
#include "../status.h"

enum { JOB_ALIGNMENT = 16 };

struct job {
    CUstream stream;
    char *memory;
    size_t used;
    bool only_measures;
};

// Device memory until the call ends.
static inline void *job_take(struct job *job, size_t bytes) {
    size_t start = job->used;
    job->used += align_up(bytes, JOB_ALIGNMENT);
    return job->only_measures ? NULL : job->memory + start;
}

static inline int job_launch(struct job *job, struct kernels *kernels, const char *name, int type,
                             struct extent grid, int threads, void *argument) {
    if (job->only_measures)
        return SUCCESS;
    return STATUS_OF(
        gpu_launch(kernels, name, type, grid, (struct extent){.x = threads}, argument, job->stream));
}

// For a kernel that shares `count` indices among its threads.
static inline int job_launch_each(struct job *job, struct kernels *kernels, const char *name, int type,
                                  int64_t count, void *argument) {
    struct extent grid = {.x = MIN(divide_up(count, THREADS_IN_BLOCK), INT32_MAX / THREADS_IN_BLOCK)};
    return job_launch(job, kernels, name, type, grid, THREADS_IN_BLOCK, argument);
}

static inline struct divider divider_of(uint32_t value) {
    uint32_t shift = value > 1 ? 32 - __builtin_clz(value - 1) : 0;
    return (struct divider){value, (((1ull << shift) - value) << 32) / value + 1, shift};
}
