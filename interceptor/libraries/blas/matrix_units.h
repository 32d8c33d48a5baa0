// Which cards get the kernels that use `mma`.
#pragma once

#include "../base/gpu.h"

// Elsewhere, the lane exchanges that stand for `mma` cost more than they save.
bool has_wmma(CUstream stream);
