// What this process is waiting for on the GPU, kept where `redwarp ps` can read it: docs/troubleshooting.md.
#pragma once

#include "../../common/common.h"

struct wait;

// Call this once the devices are known.
void activity_start(void);

// Call these with the driver lock held. The second passes on the result of the HIP call.
struct wait *wait_begin(const char *hip_function);
CUresult wait_end(struct wait *wait, CUresult result);
