// How many blocks fit on a multiprocessor: the lesser of what sm_86 would say and what the GPU can hold,
// since programs both compare it with the device's attributes and rely on such blocks running together.
#pragma once

#include "../module/module.h"
#include "../stream/operation.h"

CUresult function_occupancy(struct function *function, unsigned threads, size_t dynamic_shared, int *blocks);

// Goes back to the general code for a grid that counts on all its blocks running together.
CUresult keep_promised_occupancy(struct kernel *kernel, struct device *device, unsigned variant,
                                 const struct launch *launch, struct chosen_code *chosen);
