// A launch that is like an earlier one uses what that one worked out (launch/plan.h). What is kept carries
// the generation in which it was made, and is of no use in a later one. Counting needs the driver lock.
#pragma once

#include "../../common/common.h"

struct generations {
    // Counts up on any change that could make a launch that was valid invalid, or give it other code.
    uint64_t plans;
    // Counts up when a stream's handle may mean something else to a thread, or a thread changes its device.
    uint64_t streams;
};

extern HIDDEN struct generations generations;
