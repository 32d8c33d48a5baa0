// Finding AMD's libraries, and running their calls in a stream's order.
#pragma once

#include "gpu.h"

// Also makes the stream's device HIP's current one. False if the driver is not redwarp's.
bool rocm_describe(CUstream stream, struct native_device *device);
CUresult rocm_submit(CUstream stream, const struct native_work *work);

struct rocm_function {
    const char *symbol;
    void *address;  // Where its address goes.
};

// Opens libNAME.so.N of the ROCm in use, finds all the functions, and returns the library's folder.
// Null if it is not installed, or after saying why it cannot be used.
char *rocm_open(const char *name, const struct native_device *device, const struct rocm_function *functions,
                size_t count);
