// cuDNN's statuses and version, which differ between its releases.
#pragma once

#include "../base/status.h"

enum { SUCCESS };
// cuDNN's own name for the second is BAD_PARAM.
HIDDEN extern const int NOT_INITIALIZED, INVALID_VALUE, NOT_SUPPORTED, ALLOC_FAILED, EXECUTION_FAILED;
