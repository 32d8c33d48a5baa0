#include "condition.h"

#include "../context/activity.h"
#include "../device/device.h"

static LIST_HEAD(, condition) conditions;

CUresult condition_new(const struct graph *home, uint32_t initial, bool is_reset, uint64_t *handle) {
    uint32_t *value;
    TRY(allocate_coherent((void **)&value, sizeof *value));
    struct condition fresh = {.value = value, .initial = initial, .is_reset = is_reset, .home = home};
    struct condition *condition = duplicate(&fresh, sizeof fresh);
    if (!condition) {
        HIP_WAIT(HostFree, value);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    LIST_INSERT_HEAD(&conditions, condition, in_process);
    *value = 0;
    *handle = (uintptr_t)value;
    return CUDA_SUCCESS;
}

struct condition *condition_find(uint64_t handle) {
    struct condition *condition;
    LIST_FOREACH(condition, &conditions, in_process) {
        if ((uintptr_t)condition->value == handle)
            break;
    }
    return condition;
}

bool conditions_exist(void) {
    return !LIST_EMPTY(&conditions);
}

void condition_free_if_unused(struct condition *condition) {
    if (condition->home || condition->nodes)
        return;
    void *value = condition->value;
    LIST_REMOVE(condition, in_process);
    free(condition);
    HIP_WAIT(HostFree, value);  // HIP waits for the work in flight.
}

void graph_release_conditions(const struct graph *graph) {
    for (struct condition *condition = LIST_FIRST(&conditions); condition;) {
        bool is_own = condition->home == graph;
        if (is_own) {
            condition->home = NULL;
            condition_free_if_unused(condition);
        }
        condition = is_own ? LIST_FIRST(&conditions) : LIST_NEXT(condition, in_process);
    }
}
