// The libraries are ordinary clients of the driver, so their work keeps stream order and can be captured.
#pragma once

#include "../../common/texture_types.h"
#include "data_types.h"
#include "library.h"

#define DONE(name, suffix, version, streams, ...) CUresult name##suffix(__VA_ARGS__);
#define ANYTIME(name, suffix, version, ...) CUresult name##suffix(__VA_ARGS__);
#define QUICK DONE
#define SAME(name, suffix, version, streams, newer_suffix)
#define MISSING(name, suffix, version, streams, reason)
#include "../../common/entry_points.def"

enum { MOST_BLOCKS = 65535 };  // Along y and z.

// Kernels from a library's `kernels/`, as PTX. The driver gets them when the first is launched.
struct kernels {
    const char *ptx;
    _Atomic CUlibrary library;
};

struct extent {
    int64_t x, y, z;
};

// Gives this thread a context, as the CUDA runtime would: `fallback`, or else the first device's.
CUresult gpu_attach(CUcontext fallback, CUcontext *current);

// Launches redwarp_NAME_TYPE, which takes one structure. Extents that are zero count as one.
CUresult gpu_launch(struct kernels *kernels, const char *name, int type, struct extent grid,
                    struct extent block, void *argument, CUstream stream);
// Likewise, with dynamic shared memory.
CUresult gpu_launch_sharing(struct kernels *kernels, const char *name, int type, struct extent grid,
                            struct extent block, unsigned shared_bytes, void *argument, CUstream stream);

struct type_facts {
    const char *name;
    int size;
    int real;        // The type of one part.
    int arithmetic;  // What kernels compute with.
};

// The name is null if no kernel knows the type.
struct type_facts facts_of(int type);

static inline bool is_complex(int type) {
    return facts_of(type).real != type;
}

static inline int64_t divide_up(int64_t value, int64_t divisor) {
    return value / divisor + (value % divisor != 0);
}
