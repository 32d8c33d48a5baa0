#include "stream_capture.h"

#include "../core/generation.h"

static LIST_HEAD(, stream_capture) captures;

#define FOR_EACH_CAPTURE(each)                                                                               \
    for (struct stream_capture *each = LIST_FIRST(&captures); each; each = LIST_NEXT(each, in_process))

CUresult stream_capture_invalidate(struct stream_capture *capture, CUresult error) {
    capture->invalidated = true;
    return error;
}

static struct stream_capture *capture_of(const struct event *event) {
    FOR_EACH_CAPTURE(capture)
        if (capture->id == event->capture_id)
            return capture;
    return NULL;
}

CUresult frontier_add(struct frontier *frontier, const CUgraphNode *nodes, size_t count) {
    CUgraphNode *larger = realloc(frontier->nodes, (frontier->count + count + 1) * sizeof *nodes);
    REQUIRE_MEMORY(larger);
    frontier->nodes = larger;
    for (size_t i = 0; i < count; i++) {
        size_t known = 0;
        while (known < frontier->count && larger[known] != nodes[i])
            known++;
        if (known == frontier->count)
            larger[frontier->count++] = nodes[i];
    }
    return CUDA_SUCCESS;
}

CUresult frontier_set(struct frontier *frontier, const CUgraphNode *nodes, size_t count) {
    SCOPED CUgraphNode *old = frontier->nodes;  // `nodes` may be these.
    *frontier = (struct frontier){0};
    return frontier_add(frontier, nodes, count);
}

bool stream_captures_exist(void) {
    return !LIST_EMPTY(&captures);
}

void stream_capture_open(struct stream_capture *capture, struct stream *stream, int mode) {
    static uint64_t last_id;
    capture->id = ++last_id;
    capture->mode = mode;
    capture->thread = &this_thread;
    capture->origin = stream;
    LIST_INSERT_HEAD(&captures, capture, in_process);
    generations.plans++;
    stream->capture = capture;
}

void stream_capture_leave(struct stream *stream) {
    free(stream->frontier.nodes);
    stream->frontier = (struct frontier){0};
    stream->capture = NULL;
}

void stream_capture_close(struct stream_capture *capture) {
    stream_capture_leave(capture->origin);
    struct context *context;
    LIST_FOREACH(context, &contexts, in_process) {
        FOR_EACH_STREAM(stream, context)
            if (stream->capture == capture)
                stream_capture_leave(stream);
    }
    LIST_REMOVE(capture, in_process);
    free(capture->default_edges);
    free(capture);
}

// What captures rule out

// The legacy stream waits for every blocking stream, which a captured one cannot honour.
struct stream_capture *stream_capture_blocking(const struct stream *stream) {
    if (!stream_captures_exist() || !stream_is_legacy(stream))
        return NULL;
    FOR_EACH_STREAM(other, stream->context)
        if (other->capture && !(other->flags & CU_STREAM_NON_BLOCKING))
            return other->capture;
    return NULL;
}

CUresult stream_captures_forbid_using(struct stream *stream) {
    if (stream->capture)
        return stream_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    struct stream_capture *capture = stream_capture_blocking(stream);
    return capture ? stream_capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
}

CUresult stream_captures_forbid_waiting_for(const struct context *context) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE(capture)
        if (capture->origin->context == context)
            result = stream_capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

CUresult stream_captures_forbid_unsafe_call(void) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE(capture) {
        int mode = this_thread.capture_mode;
        bool forbidden =
            capture->thread == &this_thread
                ? mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                : mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (forbidden)
            result = stream_capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return result;
}

CUresult stream_capture_reject_event(const struct event *event) {
    struct stream_capture *capture = capture_of(event);
    return capture ? stream_capture_invalidate(capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_ERROR_INVALID_VALUE;
}

// Events

CUresult stream_capture_record(struct stream *stream, struct event *event) {
    REQUIRE_OR(!stream->capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    event->capture_id = stream->capture->id;
    return frontier_set(&event->frontier, stream->frontier.nodes, stream->frontier.count);
}

CUresult stream_capture_wait(struct stream *stream, struct event *event) {
    struct stream_capture *capture = capture_of(event);
    if (!capture && !stream->capture)
        return CUDA_ERROR_INVALID_VALUE;  // The event's capture has ended.
    if (!capture) {
        bool stands_for_nothing = !event->recorded && !event->capture_id;
        return stands_for_nothing
                   ? CUDA_SUCCESS
                   : stream_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    }
    if (stream_is_legacy(stream))
        return stream_capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture)
        return stream_capture_invalidate(
            capture, stream_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    REQUIRE_OR(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    stream->capture = capture;
    return frontier_add(&stream->frontier, event->frontier.nodes, event->frontier.count);
}
