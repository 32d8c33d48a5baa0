// Device memory for the work of one call: the program's workspace, or else a stream-ordered allocation.
#pragma once

#include "gpu.h"

struct scratch {
    CUstream stream;
    void *workspace;
    size_t workspace_bytes;
    void *memory;
};

// Declares one from its first fields. What it takes is given back, in stream order, when its scope ends.
#define SCOPED_SCRATCH(name, ...)                                                                            \
    __attribute__((cleanup(scratch_release))) struct scratch name = {__VA_ARGS__}

CUresult scratch_take(struct scratch *scratch, size_t bytes);
void scratch_release(struct scratch *scratch);
