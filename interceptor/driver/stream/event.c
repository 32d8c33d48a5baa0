#include "stream_capture.h"
#include "../api/entry_points.h"
#include "../memory/ipc.h"
#include "operation.h"
#include "side_stream.h"

static CUresult event_find(CUevent handle, struct event **event) {
    *event = handle_find(handle, KIND_EVENT);
    REQUIRE_OR(*event, CUDA_ERROR_INVALID_HANDLE);
    TRY(context_pin((*event)->context));
    return object_pin(&(*event)->object);
}

// For questions about real work, which an event inside a capture does not stand for.
static CUresult event_find_uncaptured(CUevent handle, struct event **event) {
    TRY(event_find(handle, event));
    TRY(context_use((*event)->context));
    return (*event)->capture_id ? capture_reject_event(*event) : CUDA_SUCCESS;
}

void event_destroy(struct event *event) {
    LIST_REMOVE(event, in_context);
    handle_close(&event->object);
    object_await_sole_use(&event->object);
    event_unshare(event);
    if (event->hip)
        HIP(EventDestroy, event->hip);
    free(event->frontier.nodes);
    object_delete(&event->object);
}

static CUresult run_record(const struct operation *operation, struct stream *stream) {
    struct event *event;
    TRY(event_find(operation->event, &event));
    REQUIRE_OR(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    TRY(event_announce(event, stream));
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
    TRY(event_hold_for_others(event, stream));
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

const struct operation_kind event_record_kind = {"event record", .run = run_record, .keep = keep_record};
const struct operation_kind event_wait_kind = {"event wait", .run = run_wait, .keep = keep_wait};

CUresult api_cuEventCreate(CUevent *handle, unsigned flags) {
    struct context *context;
    TRY(context_current(&context));
    REQUIRE(handle && flags < 2 * CU_EVENT_INTERPROCESS);
    REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING);
    struct event *event = object_new(KIND_EVENT, sizeof *event);
    REQUIRE_MEMORY(event);
    event->context = context;
    event->flags = flags;
    LIST_INSERT_HEAD(&context->events, event, in_context);
    CUresult result = HIP(EventCreateWithFlags, &event->hip, flags & ~CU_EVENT_INTERPROCESS);
    if (!result && flags & CU_EVENT_INTERPROCESS)
        result = event_share(event);
    if (result)
        event_destroy(event);
    else
        *handle = event->object.handle;
    return result;
}

CUresult api_cuEventDestroy_v2(CUevent handle) {
    struct event *event;
    TRY(event_find(handle, &event));
    struct context *context = event->context;
    event_destroy(event);
    return context->sticky_error;
}

CUresult api_cuEventRecordWithFlags(CUevent handle, CUstream stream_handle, unsigned flags) {
    REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL);
    struct event *event;
    TRY(event_find(handle, &event));
    struct stream *stream;
    TRY(stream_find(stream_handle, &stream));
    REQUIRE_OR(stream->capture || flags != CU_EVENT_RECORD_EXTERNAL, CUDA_ERROR_ILLEGAL_STATE);
    REQUIRE_OR(!stream->capture || !event->shared || flags, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    if (stream->capture && flags != CU_EVENT_RECORD_EXTERNAL)
        return capture_record(stream, event);
    return stream_submit(stream, &(struct operation){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = handle});
}

CUresult api_cuEventRecord(CUevent handle, CUstream stream) {
    return api_cuEventRecordWithFlags(handle, stream, CU_EVENT_RECORD_DEFAULT);
}

CUresult api_cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags) {
    REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL);
    struct event *event;
    TRY(event_find(handle, &event));
    struct stream *stream;
    TRY(stream_find(stream_handle, &stream));
    REQUIRE_OR(stream->capture || flags != CU_EVENT_WAIT_EXTERNAL, CUDA_ERROR_ILLEGAL_STATE);
    if ((stream->capture || event->capture_id) && flags != CU_EVENT_WAIT_EXTERNAL)
        return capture_wait(stream, event);
    return stream_submit(stream, &(struct operation){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = handle});
}

CUresult api_cuEventQuery(CUevent handle) {
    struct event *event;
    TRY(event_find_uncaptured(handle, &event));
    TRY(captures_forbid_unsafe_call());
    TRY(event_poll_others(event, false));
    return context_after_wait(event->context, HIP(EventQuery, event->hip));
}

CUresult api_cuEventSynchronize(CUevent handle) {
    struct event *event;
    TRY(event_find_uncaptured(handle, &event));
    TRY(captures_forbid_unsafe_call());
    TRY(event_poll_others(event, true));
    return context_after_wait(event->context, HIP_WAIT(EventSynchronize, event->hip));
}

CUresult api_cuEventElapsedTime_v2(float *milliseconds, CUevent start_handle, CUevent end_handle) {
    REQUIRE(milliseconds);
    struct event *start, *end;
    TRY(event_find_uncaptured(start_handle, &start));
    TRY(event_find_uncaptured(end_handle, &end));
    bool timed = !((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING);
    REQUIRE_OR(timed && start->recorded && end->recorded && start->context == end->context,
               CUDA_ERROR_INVALID_HANDLE);
    return context_after_wait(end->context, HIP(EventElapsedTime, milliseconds, start->hip, end->hip));
}

// Waiting here for the context's work makes the event stand for all of it.
CUresult api_cuCtxRecordEvent(CUcontext context_handle, CUevent handle) {
    struct context *context;
    TRY(context_find(context_handle, &context));
    TRY(api_cuCtxSynchronize_v2(context_handle));
    return run_record(&(struct operation){.event = handle}, context->legacy_stream);
}

// Waiting here holds back all later work, also in streams that do not exist yet.
CUresult api_cuCtxWaitEvent(CUcontext context_handle, CUevent handle) {
    struct context *context;
    TRY(context_find(context_handle, &context));
    TRY(captures_forbid_waiting_for(context));
    return api_cuEventSynchronize(handle);
}
