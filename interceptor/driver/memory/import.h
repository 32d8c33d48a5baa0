// Device memory of other processes. It is shared by HIP, whose handle has the size of CUDA's.
#pragma once

#include "allocation.h"

// A context that opens a handle again gets the same address, and must close it as often.
CUresult import_open(struct context *context, CUipcMemHandle handle, CUdeviceptr *address);
CUresult import_close(const struct allocation *allocation);
void imports_release(struct context *context);
