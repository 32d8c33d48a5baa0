#include "plan.h"

#include "../stream/stream_capture.h"
#include "variant.h"

struct plan_entry plan_entries[COUNT(plan_entries)];

void plans_drop_stale(void) {
    static uint64_t generation;
    if (generation != generations.plans)
        memset(plan_entries, 0, sizeof plan_entries);
    generation = generations.plans;
}

void plan_fill(struct launch_plan *plan, struct function *function, struct chosen_code chosen,
               const struct trailer *trailer) {
    struct context *context = function->module->context;
    const struct code *code = chosen.code;
    *plan = (struct launch_plan){
        .context = context,
        .code = code->function,
        .most_grid_x = largest_small_grid(trailer->block[0]),
        .blocks_left = chosen.blocks_left,
        .has_messages = &context->runtime.status->has_messages,
        .kernel = function->kernel,
        .trailer = memcpy((char *)plan->bytes + code->trailer_offset, trailer, sizeof *trailer),
        .argument = plan->bytes,
    };
}

void plan_keep(CUfunction handle, struct function *function, struct chosen_code chosen,
               const struct trailer *trailer, uint64_t generation) {
    struct context *context = function->module->context;
    const struct code *code = chosen.code;
    // The lock is given up while code is fetched. The rest are states in which launches must not use a plan.
    if (generation != generations.plans || driver_state != DRIVER_READY || stream_captures_exist() ||
        context->closing || context->sticky_error || context->device->holds_fault)
        return;
    if (!function->plan)
        function->plan = calloc(1, sizeof *function->plan + code->trailer_offset + sizeof *trailer);
    struct launch_plan *plan = function->plan;
    if (!plan)
        return;
    plan_fill(plan, function, chosen, trailer);
    plans_drop_stale();
    *plan_entry_of(handle) = (struct plan_entry){handle, plan};
}
