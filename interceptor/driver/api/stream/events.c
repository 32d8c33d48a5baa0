// Creating and recording events, waiting for them, and sharing them with other processes.
#include "../../context/activity.h"
#include "../../context/context_use.h"
#include "../../graph/submit.h"
#include "../../stream/shared_event.h"
#include "../../stream/stream_capture.h"
#include "../entry_points.h"

// For questions about real work, which an event inside a capture does not stand for.
static CUresult event_find_uncaptured(CUevent handle, struct event **event) {
    TRY(event_find(handle, event));
    TRY(context_use((*event)->context));
    return (*event)->capture_id ? stream_capture_reject_event(*event) : CUDA_SUCCESS;
}

CUresult api_cuEventCreate(CUevent *handle, unsigned flags) {
    struct context *context;
    TRY(context_current(&context));
    REQUIRE(handle && flags < 2 * CU_EVENT_INTERPROCESS);
    REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING);
    return event_new(context, flags, handle);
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
        return stream_capture_record(stream, event);
    return stream_submit(stream, &(struct operation){&event_record_kind, .event = handle});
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
        return stream_capture_wait(stream, event);
    return stream_submit(stream, &(struct operation){&event_wait_kind, .event = handle});
}

CUresult api_cuEventQuery(CUevent handle) {
    struct event *event;
    TRY(event_find_uncaptured(handle, &event));
    TRY(stream_captures_forbid_unsafe_call());
    TRY(shared_event_poll(event->shared, false));
    return context_after_wait(event->context, HIP(EventQuery, event->hip));
}

CUresult api_cuEventSynchronize(CUevent handle) {
    struct event *event;
    TRY(event_find_uncaptured(handle, &event));
    TRY(stream_captures_forbid_unsafe_call());
    TRY(shared_event_poll(event->shared, true));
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
    return event_record_kind.run(&(struct operation){&event_record_kind, .event = handle},
                                 context->legacy_stream);
}

// Waiting here holds back all later work, also in streams that do not exist yet.
CUresult api_cuCtxWaitEvent(CUcontext context_handle, CUevent handle) {
    struct context *context;
    TRY(context_find(context_handle, &context));
    TRY(stream_captures_forbid_waiting_for(context));
    return api_cuEventSynchronize(handle);
}

CUresult api_cuIpcGetEventHandle(CUipcEventHandle *result, CUevent handle) {
    const struct event *event = handle_find(handle, KIND_EVENT);
    REQUIRE(result);
    REQUIRE_OR(event && event->shared, CUDA_ERROR_INVALID_HANDLE);
    return shared_event_export(event->shared, result);
}

CUresult api_cuIpcOpenEventHandle(CUevent *result, CUipcEventHandle handle) {
    REQUIRE_OR(shared_event_exists(handle), CUDA_ERROR_INVALID_HANDLE);
    TRY(api_cuEventCreate(result, CU_EVENT_DISABLE_TIMING));
    struct event *event = handle_find(*result, KIND_EVENT);
    CUresult error = shared_event_open(handle, &event->shared);
    if (error)
        event_destroy(event);
    return error;
}
