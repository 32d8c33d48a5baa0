#include "event.h"

#include "../context/activity.h"
#include "shared_event.h"
#include "side_stream.h"

CUresult event_find(CUevent handle, struct event **event) {
    *event = handle_find(handle, KIND_EVENT);
    REQUIRE_OR(*event, CUDA_ERROR_INVALID_HANDLE);
    TRY(context_pin((*event)->context));
    return object_pin(&(*event)->object);
}

CUresult event_new(struct context *context, unsigned flags, CUevent *handle) {
    struct event *event = object_new(KIND_EVENT, sizeof *event);
    REQUIRE_MEMORY(event);
    event->context = context;
    event->flags = flags;
    LIST_INSERT_HEAD(&context->events, event, in_context);
    CUresult result = HIP(EventCreateWithFlags, &event->hip, flags & ~CU_EVENT_INTERPROCESS);
    if (!result && flags & CU_EVENT_INTERPROCESS)
        result = shared_event_new(&event->shared);
    if (result)
        event_destroy(event);
    else
        *handle = event->object.handle;
    return result;
}

void event_destroy(struct event *event) {
    LIST_REMOVE(event, in_context);
    handle_close(&event->object);
    object_await_sole_use(&event->object);
    if (event->shared)
        shared_event_release(event->shared);
    if (event->hip)
        HIP(EventDestroy, event->hip);
    free(event->frontier.nodes);
    object_delete(&event->object);
}

static CUresult run_record(const struct operation *operation, struct stream *stream) {
    struct event *event;
    TRY(event_find(operation->event, &event));
    REQUIRE_OR(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    TRY(shared_event_announce(event->shared, event->recorded ? event->hip : NULL, stream));
    event->recorded = true;
    event->capture_id = 0;
    struct moment moment = stream_moment(stream);
    event->moment = (struct moment){0};
    TRY(HIP_WAIT(EventRecord, event->hip, stream->hip));
    event->moment = moment;
    return CUDA_SUCCESS;
}

static CUresult run_wait(const struct operation *operation, struct stream *stream) {
    struct event *event;
    TRY(event_find(operation->event, &event));
    TRY(shared_event_hold(event->shared, stream));
    if (!event->recorded)
        return CUDA_SUCCESS;
    stream->awaited = event->moment;
    return HIP_WAIT(StreamWaitEvent, stream->hip, event->hip, 0);
}

static CUresult keep_wait(struct operation *operation) {
    REQUIRE(handle_find(operation->event, KIND_EVENT));
    return CUDA_SUCCESS;
}

static CUresult keep_record(struct operation *operation) {
    const struct event *event = handle_find(operation->event, KIND_EVENT);
    REQUIRE(event);
    operation->context = event->context->object.handle;
    return CUDA_SUCCESS;
}

const struct operation_kind event_record_kind = {CU_GRAPH_NODE_TYPE_EVENT_RECORD, "event record",
                                                 .run = run_record, .keep = keep_record};
const struct operation_kind event_wait_kind = {CU_GRAPH_NODE_TYPE_WAIT_EVENT, "event wait", .run = run_wait,
                                               .keep = keep_wait};
