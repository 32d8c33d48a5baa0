// Creating streams, waiting for them, and their attributes.
#include "../../context/context_use.h"
#include "../../lifetime/context_lifetime.h"
#include "../../stream/stream_capture.h"
#include "../../stream/synchronize.h"
#include "../entry_points.h"

CUresult api_cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority) {
    struct context *context;
    TRY(context_current(&context));
    REQUIRE(handle && flags <= CU_STREAM_NON_BLOCKING);
    struct stream *stream;
    TRY(stream_create(context, flags, priority, &stream));
    *handle = stream->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuStreamCreate(CUstream *handle, unsigned flags) {
    return api_cuStreamCreateWithPriority(handle, flags, LEAST_PRIORITY);
}

CUresult api_cuStreamDestroy_v2(CUstream handle) {
    struct stream *stream = handle_find(handle, KIND_STREAM);
    REQUIRE_OR(stream, CUDA_ERROR_INVALID_HANDLE);
    struct context *context = stream->context;
    TRY(context_pin(context));
    stream_end(stream);
    return context->sticky_error;
}

CUresult api_cuStreamSynchronize(CUstream handle) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    TRY(stream_captures_forbid_using(stream));
    TRY(stream_captures_forbid_unsafe_call());
    TRY(stream_wait(stream));
    context_release_spare(stream->context);
    return CUDA_SUCCESS;
}

CUresult api_cuStreamQuery(CUstream handle) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    TRY(stream_captures_forbid_using(stream));
    TRY(stream_captures_forbid_unsafe_call());
    return context_after_wait(stream->context, HIP(StreamQuery, stream->hip));
}

CUresult api_cuStreamGetPriority(CUstream handle, int *priority) {
    REQUIRE(priority);
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    *priority = stream->priority;
    return CUDA_SUCCESS;
}

CUresult api_cuStreamGetFlags(CUstream handle, unsigned *flags) {
    REQUIRE(flags);
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    *flags = stream->flags;
    return CUDA_SUCCESS;
}

CUresult api_cuStreamGetId(CUstream handle, uint64_t *id) {
    REQUIRE(id);
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    *id = stream->id;
    return CUDA_SUCCESS;
}

CUresult api_cuStreamGetDevice(CUstream handle, CUdevice *ordinal) {
    REQUIRE(ordinal);
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    *ordinal = stream->context->device->ordinal;
    return CUDA_SUCCESS;
}

CUresult api_cuStreamGetCtx_v2(CUstream handle, CUcontext *context, void **green_context) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    SET_OPTIONAL(context, stream->context->object.handle);
    SET_OPTIONAL(green_context, NULL);
    return CUDA_SUCCESS;
}

CUresult api_cuStreamGetCtx(CUstream handle, CUcontext *context) {
    REQUIRE(context);
    return api_cuStreamGetCtx_v2(handle, context, NULL);
}

static bool is_stream_attribute(int id) {
    return id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
           id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY || id == CU_LAUNCH_ATTRIBUTE_PRIORITY ||
           id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP || id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN;
}

CUresult api_cuStreamGetAttribute(CUstream handle, int id, CUlaunchAttributeValue *value) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(value && is_stream_attribute(id));
    hints_get(&stream->hints, id, value);
    if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
        value->priority = stream->priority;
    return CUDA_SUCCESS;
}

CUresult api_cuStreamSetAttribute(CUstream handle, int id, const CUlaunchAttributeValue *value) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(value && is_stream_attribute(id));
    if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
        stream->priority = MAX(GREATEST_PRIORITY, MIN(value->priority, LEAST_PRIORITY));
    return hints_set(&stream->hints, id, value);
}

CUresult api_cuStreamCopyAttributes(CUstream to_handle, CUstream from_handle) {
    struct stream *to, *from;
    TRY(stream_find(to_handle, &to));
    TRY(stream_find(from_handle, &from));
    REQUIRE(to->context == from->context);
    to->priority = from->priority;
    return hints_copy(&to->hints, &from->hints);
}
