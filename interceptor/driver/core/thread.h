// How threads share the driver.
//
// Every call holds the one driver lock, and gives it up only to wait: for the GPU, the daemon or another
// thread. An object that a call has looked up is pinned until the call returns, and whoever destroys an
// object first waits for its pins. So pointers to objects stay good across a wait.
#pragma once

#include "../../common/common.h"

enum driver_state { DRIVER_NEW, DRIVER_READY, DRIVER_EXITING, DRIVER_FORKED };
extern HIDDEN _Atomic enum driver_state driver_state;

struct thread {
    bool per_thread_default;  // The running call is a _ptds or _ptsz variant.
    bool in_callback;         // CUDA may not be called from a host function.
    bool registered;          // For the clean-up when the thread ends.
    int capture_mode;
    const struct device *selected_device;
    CUstream own_stream;  // The per-thread stream that was used last.
    CUcontext *contexts;  // The context stack. Its top is current.
    size_t context_count;
    struct script *script;  // While this is set, work for streams is written into it.
    struct object **pins;
    size_t pin_count, pin_capacity;
};

extern __thread struct thread this_thread;

static inline CUcontext current_context_handle(void) {
    const struct thread *thread = &this_thread;
    return thread->context_count ? thread->contexts[thread->context_count - 1] : NULL;
}

// Runs a function of the program's, during which its CUDA calls are refused.
void call_host_function(CUhostFn function, void *data);
