// What comes before and after a context's work on the GPU.
#pragma once

#include "context.h"

// These pin the context, select its device, and fail with its sticky error.
CUresult context_current(struct context **context);
CUresult context_use(struct context *context);

// Call with HIP's result after every wait or query. It prints device messages and finds out about faults.
CUresult context_after_wait(struct context *context, CUresult result);
// How often that has happened in any context, counted from 1.
extern uint64_t synchronisation_count;
