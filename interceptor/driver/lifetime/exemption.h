// Once the libraries are registered with the loader, every program finds them, and some should not.
#pragma once

#include "../../common/common.h"

// Whether this program is to see a machine without a CUDA device.
bool is_exempt(void);
