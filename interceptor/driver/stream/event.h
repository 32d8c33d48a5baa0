// Events: HIP's, with what CUDA adds to them.
#pragma once

#include "operation.h"

struct event {
    struct object object;
    struct context *context;
    LIST_ENTRY(event) in_context;
    hipEvent_t hip;
    unsigned flags;
    bool recorded;
    struct moment moment;
    struct shared_event *shared;  // Of an interprocess event.
    uint64_t capture_id;          // Non-zero when it was last recorded in a capture.
    struct frontier frontier;
};

extern const struct operation_kind event_record_kind, event_wait_kind;

CUresult event_new(struct context *context, unsigned flags, CUevent *handle);
CUresult event_find(CUevent handle, struct event **event);
void event_destroy(struct event *event);
