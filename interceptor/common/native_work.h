// The private table through which the stand-in libraries run AMD's own, in stream order and inside graphs.
#pragma once

#include "common.h"

// The bytes of "redwarp native 2". A table of another layout must get another.
#define NATIVE_TABLE_ID {{'r', 'e', 'd', 'w', 'a', 'r', 'p', ' ', 'n', 'a', 't', 'i', 'v', 'e', ' ', '2'}}

// The start of what a library keeps for one stream. The driver releases it once the stream has gone.
struct native_state {
    void (*release)(struct native_state *state);  // It also tells whose this is.
    struct native_state *next;
};

// The start of a structure of `size` bytes, which a graph keeps a copy of.
struct native_work {
    // Enqueues on a hipStream_t, whose device is HIP's current one. It may add to the stream's states.
    CUresult (*run)(const struct native_work *work, void *hip_stream, struct native_state *_Atomic *states);
    size_t size;
};

struct native_device {
    const char *hip_library;  // The path of the HIP in use.
    const char *target;       // Such as gfx1100.
};

struct native_table {
    // Also makes the stream's device HIP's current one.
    CUresult (*describe)(CUstream stream, struct native_device *device);
    CUresult (*submit)(CUstream stream, const struct native_work *work);
    // Says so once, and tells the report.
    CUresult (*unsupported)(const char *what, const char *reason);
};
