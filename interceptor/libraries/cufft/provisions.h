// What a plan keeps in one context. The graphs that capture the plan hold it too, since they may outlive it.
#pragma once

#include "hipfft.h"
#include "transform.h"

struct provisions {
    _Atomic int holders;
    CUcontext context;
    uint64_t context_id;    // A reset changes it, and frees the memory.
    uint64_t last_capture;  // Its graph is a holder already.
    struct hipfft_plan in_hipfft;
    struct preparation preparation;  // Without tables until our kernels are needed.
    CUdeviceptr work;
    struct provisions *next;  // Of the same plan, or among those that wait to be freed.
};

// These two disturb no capture. `allocates` says that the program gives no work area.
// Finds in a plan's list those of the stream's context, or adds them.
int provisions_find(struct provisions **list, CUstream stream, const struct problem *problem, bool allocates,
                    struct provisions **found);
// Adds what our own kernels need.
int provisions_complete(struct provisions *provisions, const struct problem *problem, bool allocates);

// If the stream is being captured, its graph becomes a holder.
int provisions_lend(struct provisions *provisions, CUstream stream);
// Frees the work areas that no graph holds.
void provisions_free_work(struct provisions *list);
void provisions_release(struct provisions *list);
