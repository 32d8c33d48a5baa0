// Contexts. HIP has none, so each is ours: a device, an error state and the resources that die with it.
#pragma once

#include "../../../recompile/device/abi.h"
#include "../core/handle.h"
#include "../device/device.h"

enum { LIMIT_COUNT = CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1 };
enum { REMEMBERED_LAUNCHES = 256, SUSPECTS = 3 };

// What a context provides to its kernels. device_runtime.c allocates each part when one first needs it.
struct device_runtime {
    uint32_t provided;  // NEEDS_ flags.
    CUdeviceptr block, heap, grid_workspace, pinned_ranges, host_map;
    uint64_t pinned_generation;  // Of the table that `pinned_ranges` is a copy of.
    struct status_record *status;
    struct message_ring *messages;
    uint64_t launch_count;
    CUkernel launched[REMEMBERED_LAUNCHES];  // By launch number, to name a kernel that stops.
};

struct context {
    struct object object;
    struct device *device;
    LIST_ENTRY(context) in_process;
    unsigned flags;
    unsigned retains;  // Of a primary context.
    bool active, closing;

    // The rest starts afresh whenever the context becomes active.
    uint64_t id;
    CUresult sticky_error;
    _Atomic CUresult late_error;  // From a helper thread. It becomes the sticky one.
    unsigned retired_streams;
    size_t limits[LIMIT_COUNT];
    int cache_config, shared_config;
    struct stream *legacy_stream;
    struct device_runtime runtime;
    LIST_HEAD(, stream) streams;
    LIST_HEAD(, event) events;
    LIST_HEAD(, module) modules;
    LIST_HEAD(, allocation) allocations;
    LIST_HEAD(, stored_value) storage;
    LIST_HEAD(, peer) peers;
};

extern LIST_HEAD(context_list, context) contexts;

CUresult context_new(struct device *device, struct context **context);

static inline bool context_is_primary(const struct context *context) {
    return context == context->device->primary;
}

// Finds a context whether or not it is active, without pinning it. A null handle means the current one.
CUresult context_peek(CUcontext handle, struct context **context);
// The same for a live context, which it pins.
CUresult context_find(CUcontext handle, struct context **context);
CUresult context_pin(struct context *context);

// This thread's stack.
CUresult context_push(CUcontext handle);
CUresult context_pop(void);

// A launch that HIP repeats by itself keeps one number, which names its kernel.
#define REPEATED_LAUNCH (UINT64_C(1) << 63)
static inline uint64_t repeated_launch_number(CUkernel kernel) {
    return REPEATED_LAUNCH | (uintptr_t)kernel;
}

// NULL if the launch was too long ago, or its kernel has been unloaded.
const char *launched_kernel_name(const struct device_runtime *runtime, uint64_t launch);
