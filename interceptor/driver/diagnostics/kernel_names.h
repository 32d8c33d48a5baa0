// Matches a kernel's mangled name against what a user typed.
#pragma once

#include "../../common/common.h"

// Whether `wanted` is the mangled name, or one of the spellings that redwarp/names.py gives it.
bool kernel_is_called(const char *name, const char *wanted);
