// The short way for a launch that is like its function's previous one: the same block and shared bytes, and
// any grid that is not large. Its checks and its trailer are then ready.
#pragma once

#include "../module/kernel.h"

// Keeps what a launch in one dispatch has just worked out.
void relaunch_remember(CUfunction handle, struct function *function, struct chosen_code chosen,
                       const struct trailer *trailer);

// Call this on any change that could make a remembered launch invalid, or give it another variant.
void relaunches_forget(void);
// Call this when a stream goes, or a thread changes its context or device.
void relaunch_unbind(void);
