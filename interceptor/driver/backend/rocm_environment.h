// ROCm takes its settings from the environment as it starts. The program's own is changed for that long.
#pragma once

#include "../../common/common.h"

// How many hardware queues HIP has for each priority. Streams beyond that share one, and wait for each other.
extern unsigned hardware_queues;

CUresult with_rocm_environment(CUresult (*start)(void));
