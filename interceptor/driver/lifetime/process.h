// The driver's life in a process: start-up, fork and exit.
#pragma once

#include "../../common/common.h"

// Only the first call does anything, and later ones give its result.
CUresult driver_start(void);
