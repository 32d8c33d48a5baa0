// Code for one shape of block, which a kernel gets once it has run long enough with that shape.
#pragma once

#include "library.h"
#include "../stream/operation.h"

struct chosen_code {
    const struct code *code;
    // Launches of this shape may count it down by their blocks, and keep the code until it turns negative.
    // Null when the choice holds only for this grid.
    int64_t *blocks_left;
};

// The best code for a launch that is about to happen.
CUresult kernel_code_for_launch(struct kernel *kernel, struct device *device, unsigned variant,
                                const unsigned grid[3], const unsigned block[3], struct chosen_code *chosen);

// occupancy.c. Goes back to the general code for a grid that counts on all its blocks running together.
CUresult keep_promised_occupancy(struct kernel *kernel, struct device *device, unsigned variant,
                                 const struct launch *launch, struct chosen_code *chosen);
