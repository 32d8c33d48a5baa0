#include "stream.h"

#include "stream_capture.h"
#include "../api/entry_points.h"
#include "../../common/native_work.h"
#include "../launch/relaunch.h"
#include "script.h"

uint64_t stream_new_id(void) {
    static uint64_t last_id;
    return ++last_id;
}

static CUresult stream_new(struct context *context, struct stream **result) {
    struct stream *stream = *result = object_new(KIND_STREAM, sizeof *stream);
    REQUIRE_MEMORY(stream);
    stream->context = context;
    stream->id = stream_new_id();
    LIST_INSERT_HEAD(&context->streams, stream, in_context);
    return CUDA_SUCCESS;
}

CUresult stream_new_legacy(struct context *context) {
    return stream_new(context, &context->legacy_stream);
}

static bool is_retired_and_idle(const struct stream *stream) {
    return stream->is_retired && HIP(StreamQuery, stream->hip) != CUDA_ERROR_NOT_READY;
}

static bool has_memory(const struct stream *stream) {
    return stream->shared_arena || stream->native_states;
}

// Freeing memory waits for the whole device, so a stream that has any stays until the context is idle.
void streams_release_retired(struct context *context) {
    for (struct stream *stream = LIST_FIRST(&context->streams); stream && context->retired_streams;) {
        bool goes = is_retired_and_idle(stream) && (!has_memory(stream) || context_is_idle(context));
        if (goes)
            stream_destroy(stream);
        stream = goes ? LIST_FIRST(&context->streams) : LIST_NEXT(stream, in_context);
    }
}

static struct stream *revive(struct context *context, unsigned flags, int priority) {
    struct stream *stream;
    LIST_FOREACH(stream, &context->streams, in_context) {
        if (stream->flags == flags && stream->priority == priority && is_retired_and_idle(stream) &&
            handle_open(&stream->object, KIND_STREAM) == CUDA_SUCCESS) {
            stream->is_retired = false;
            stream->id = stream_new_id();
            context->retired_streams--;
            break;
        }
    }
    return stream;
}

static CUresult stream_create(struct context *context, unsigned flags, int priority, struct stream **result) {
    priority = MAX(GREATEST_PRIORITY, MIN(priority, LEAST_PRIORITY));
    if (context->retired_streams && (*result = revive(context, flags, priority)))
        return CUDA_SUCCESS;
    streams_release_retired(context);
    TRY(stream_new(context, result));
    struct stream *stream = *result;
    stream->flags = flags;
    stream->priority = priority;
    CUresult error = HIP(StreamCreateWithPriority, &stream->hip, flags, priority);
    if (error)
        stream_destroy(stream);
    return error;
}

static void take_from_program(struct stream *stream) {
    handle_close(&stream->object);
    object_await_sole_use(&stream->object);
    relaunch_unbind();
    capture_abandon(stream);
    free(stream->hints.items);
    stream->hints = (struct hints){0};
    stream->owner = NULL;
    device_select(stream->context->device);
}

void stream_retire(struct stream *stream) {
    take_from_program(stream);
    stream->is_retired = true;
    stream->context->retired_streams++;
    streams_release_retired(stream->context);
}

void stream_release_memory(struct stream *stream) {
    if (stream->shared_arena)
        HIP_WAIT(Free, stream->shared_arena);
    stream->shared_arena = 0;
    native_states_release(&stream->native_states);
}

void stream_destroy(struct stream *stream) {
    LIST_REMOVE(stream, in_context);
    stream->context->retired_streams -= stream->is_retired;
    take_from_program(stream);
    stream_release_memory(stream);
    if (stream->hip)
        HIP_WAIT(StreamDestroy, stream->hip);
    object_delete(&stream->object);
}

struct stream *stream_of_this_thread(struct context *context) {
    struct stream *stream = handle_find(this_thread.own_stream, KIND_STREAM);
    if (stream && stream->context == context)
        return stream;
    LIST_FOREACH(stream, &context->streams, in_context) {
        if (stream->owner == &this_thread) {
            this_thread.own_stream = stream->object.handle;
            break;
        }
    }
    return stream;
}

static CUresult find_default_stream(bool per_thread, struct stream **stream) {
    struct context *context;
    TRY(context_current(&context));
    *stream = per_thread ? stream_of_this_thread(context) : context->legacy_stream;
    if (!*stream) {
        TRY(stream_create(context, CU_STREAM_DEFAULT, LEAST_PRIORITY, stream));
        (*stream)->owner = &this_thread;
    }
    return CUDA_SUCCESS;
}

CUresult stream_find(CUstream handle, struct stream **stream) {
    if (!handle)
        return find_default_stream(this_thread.per_thread_default, stream);
    if (handle == LEGACY_STREAM || handle == PER_THREAD_STREAM)
        return find_default_stream(handle == PER_THREAD_STREAM, stream);
    *stream = handle_find(handle, KIND_STREAM);
    REQUIRE_OR(*stream, CUDA_ERROR_INVALID_HANDLE);
    TRY(object_pin(&(*stream)->object));
    return context_use((*stream)->context);
}

CUresult stream_wait(struct stream *stream) {
    if (this_thread.script)
        return SCRIPT_CALL(hip.StreamSynchronize, stream->hip);
    return context_after_wait(stream->context, HIP_WAIT(StreamSynchronize, stream->hip));
}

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
    stream_retire(stream);
    return context->sticky_error;
}

CUresult api_cuStreamSynchronize(CUstream handle) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    TRY(captures_forbid_using(stream));
    TRY(captures_forbid_unsafe_call());
    TRY(stream_wait(stream));
    context_release_spare(stream->context);
    return CUDA_SUCCESS;
}

CUresult api_cuStreamQuery(CUstream handle) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    TRY(captures_forbid_using(stream));
    TRY(captures_forbid_unsafe_call());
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
