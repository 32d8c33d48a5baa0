// What `run --sync`, `--kernel-timeout` and `--capture` add to a launch, and CUDA_LAUNCH_BLOCKING too.
// A supervised launch never has a plan, so launches by plan pay nothing for any of this.
#pragma once

#include "supervised_launch.h"

bool launches_are_supervised(void);

// These go round the dispatch, with the driver lock held. They may give it up to wait.
void supervision_before(struct supervised_launch *supervised);
CUresult supervision_after(struct supervised_launch *supervised, CUresult dispatched);
