// Contexts. HIP has none, so each is ours: a device, an error state and the resources that die with it.
#pragma once

#include "device.h"
#include "../core/handle.h"
#include "device_runtime.h"

enum { LIMIT_COUNT = CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1 };

typedef void (*storage_destructor)(CUcontext context, void *key, void *value);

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
    struct services services;
    LIST_HEAD(, stream) streams;
    LIST_HEAD(, event) events;
    LIST_HEAD(, module) modules;
    LIST_HEAD(, allocation) allocations;
    LIST_HEAD(, stored_value) storage;
    LIST_HEAD(, peer) peers;
};

extern LIST_HEAD(context_list, context) contexts;

CUresult context_new(struct device *device, struct context **context);

// Pins a live context. A null handle means the current one.
CUresult context_find(CUcontext handle, struct context **context);
CUresult context_pin(struct context *context);
// The same, for work on the GPU: these also select the device, and fail with the context's sticky error.
CUresult context_current(struct context **context);
CUresult context_use(struct context *context);

CUresult context_synchronize(struct context *context);
// Call with HIP's result after every wait or query. It prints device messages and finds out about faults.
CUresult context_after_wait(struct context *context, CUresult result);
bool context_is_idle(struct context *context);
// Call after the program has synchronised. It frees what can be freed without waiting.
void context_release_spare(struct context *context);

void contexts_forget_thread(void);
void contexts_finish_output(void);

// context_settings.c
void context_reset_settings(struct context *context);

// context_storage.c: values that the CUDA runtime attaches to a context.
CUresult context_store(CUcontext handle, void *key, void *value, storage_destructor destructor);
CUresult context_unstore(CUcontext handle, void *key);
CUresult context_fetch(CUcontext handle, void *key, void **value);
void context_destroy_storage(struct context *context);

// peer.c
void context_forget_peers(struct context *context);
// Lets `device` reach the memory of `peer`.
CUresult device_enable_peer(struct device *device, struct device *peer);
