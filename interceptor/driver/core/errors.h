// The names and descriptions of CUDA's error codes. Both are NULL for a code that CUDA does not have.
#pragma once

#include "../../common/common.h"

const char *error_name(CUresult code);
const char *error_description(CUresult code);
