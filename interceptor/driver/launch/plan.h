// A plan is what a function's latest launch worked out: that it is valid, its code and its trailer. A launch
// with the same block and shared bytes, and a grid that is not large, needs only to fill in the rest.
//
// A plan holds until generations.plans counts up. The functions that use one are inline, since all of
// cuLaunchKernel may add only a twentieth to HIP's instructions.
#pragma once

#include "../core/generation.h"
#include "../module/module.h"

struct launch_plan {
    struct context *context;
    hipFunction_t code;
    uint32_t most_grid_x;
    int64_t *blocks_left;
    const uint32_t *has_messages;
    struct kernel *kernel;
    struct trailer *trailer;
    void *argument;  // HIP wants a list of pointers, and this is the list.
    // Only for a graph's node, whose grid and parameters are fixed.
    uint64_t generation, launches;
    int64_t blocks;
    bool reads_number, is_recorded;
    uint64_t bytes[];
};

// The plans by the CUfunction or CUkernel that the program used.
extern HIDDEN struct plan_entry {
    CUfunction handle;
    struct launch_plan *plan;
} plan_entries[1024];

// `plan` has room for the parameters and the trailer.
void plan_fill(struct launch_plan *plan, struct function *function, struct chosen_code chosen,
               const struct trailer *trailer);

// `generation` is the one in which the launch began to work these out.
void plan_keep(CUfunction handle, struct function *function, struct chosen_code chosen,
               const struct trailer *trailer, uint64_t generation);

// Empties the table if it is of an earlier generation, whose plans may even have been freed.
void plans_drop_stale(void);

#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE struct plan_entry *plan_entry_of(CUfunction handle) {
    return &plan_entries[slot_of(handle) % COUNT(plan_entries)];
}

// The plan may be used only if plans_drop_stale has been called in this generation.
ALWAYS_INLINE struct launch_plan *plan_find(CUfunction handle) {
    const struct plan_entry *entry = plan_entry_of(handle);
    return entry->handle == handle ? entry->plan : NULL;
}

#define LAUNCH_SHAPE                                                                                         \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, \
        unsigned shared_bytes

// Gives the plan this grid, if that is all that it lacks to run in the context.
ALWAYS_INLINE bool plan_adapt(struct launch_plan *plan, const struct context *context, LAUNCH_SHAPE) {
    if (!plan || plan->context != context)
        return false;
    struct trailer *trailer = plan->trailer;
    if (trailer->block[0] != block_x || trailer->block[1] != block_y || trailer->block[2] != block_z ||
        trailer->dynamic_shared != shared_bytes)
        return false;
    if (grid_x - 1 >= plan->most_grid_x || ((grid_y - 1) | (grid_z - 1)) >= MAX_GRID_YZ)
        return false;
    if ((*plan->blocks_left -= (int64_t)grid_x * grid_y * grid_z) < 0)
        return false;
    trailer->grid[0] = trailer->dispatch[0] = grid_x;
    trailer->grid[1] = trailer->dispatch[1] = grid_y;
    trailer->grid[2] = grid_z;
    return !__atomic_load_n(plan->has_messages, __ATOMIC_RELAXED);  // run_launch prints them.
}

// The lock stays held while HIP copies the arguments, which is what lets a function keep them.
ALWAYS_INLINE int plan_send(struct launch_plan *plan, hipStream_t stream) {
    const struct trailer *trailer = plan->trailer;
    return hip.ModuleLaunchKernel(plan->code, trailer->grid[0], trailer->grid[1], trailer->grid[2],
                                  trailer->block[0], trailer->block[1], trailer->block[2],
                                  trailer->dynamic_shared, stream, &plan->argument, NULL);
}

ALWAYS_INLINE int plan_dispatch(struct launch_plan *plan, void **values, const hipStream_t *stream) {
    const struct parameter *parameter = plan->kernel->parameters;
#pragma GCC unroll 1
    for (uint32_t left = plan->kernel->parameter_count; left; left--, parameter++, values++) {
        char *place = (char *)plan->bytes + parameter->offset;
        if (parameter->size == 8)
            memcpy(place, *values, 8);
        else if (parameter->size == 4)
            memcpy(place, *values, 4);
        else
            memcpy(place, *values, parameter->size);
    }
    plan->trailer->launch = kernel_count_launch(plan->kernel, &plan->context->runtime);
    return plan_send(plan, *stream);
}
