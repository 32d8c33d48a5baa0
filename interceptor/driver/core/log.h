// The driver's own words, on standard error.
#pragma once

#include "../../common/common.h"

// Prints `redwarp: TEXT` with control characters escaped, unless this process has said the same before.
void say_once(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Names something that we cannot do, on standard error and in the report. Returns CUDA's error for that.
CUresult unsupported(const char *what, const char *reason);
