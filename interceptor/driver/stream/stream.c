#include "stream.h"

#include "../../common/native_work.h"
#include "../context/context_use.h"
#include "../context/script.h"
#include "../core/generation.h"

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

bool context_is_idle(struct context *context) {
    struct stream *stream;
    LIST_FOREACH(stream, &context->streams, in_context) {
        CUresult state = HIP(StreamQuery, stream->hip);
        context_after_wait(context, state);
        if (state == CUDA_ERROR_NOT_READY)
            return false;
    }
    return true;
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

CUresult stream_create(struct context *context, unsigned flags, int priority, struct stream **result) {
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

void stream_withdraw(struct stream *stream) {
    handle_close(&stream->object);
    object_await_sole_use(&stream->object);
    generations.streams++;
    free(stream->hints.items);
    stream->hints = (struct hints){0};
    stream->owner = NULL;
}

void stream_retire(struct stream *stream) {
    device_select(stream->context->device);
    stream->is_retired = true;
    stream->context->retired_streams++;
    streams_release_retired(stream->context);
}

static void native_states_release(struct native_state *_Atomic *states) {
    for (struct native_state *state; (state = *states);) {
        *states = state->next;
        driver_unlock();
        state->release(state);
        driver_lock();
    }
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
    stream_withdraw(stream);
    device_select(stream->context->device);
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
