// The roots of unity and the orders that a plan's kernels look up.
#pragma once

#include "schedule.h"

// Puts them in new device memory, and points the schedules to them. Bluestein's only get their room.
int tables_make(struct schedule *schedules, int count, CUstream stream, CUdeviceptr *memory);
