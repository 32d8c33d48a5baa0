#include "stream_capture.h"

#include "../api/entry_points.h"
#include "../graph/graph.h"
#include "../launch/relaunch.h"

struct capture {
    LIST_ENTRY(capture) in_process;
    uint64_t id;
    int mode;
    const struct thread *thread;
    struct stream *origin;
    struct graph *graph;
    bool owns_graph, invalidated;
    bool edited;  // The program has replaced a stream's dependencies, and may leave nodes unjoined.
    CUgraphEdgeData *default_edges;  // For cuStreamGetCaptureInfo to point at.
};

static LIST_HEAD(, capture) captures;

#define FOR_EACH_CAPTURE(each)                                                                               \
    for (struct capture *each = LIST_FIRST(&captures); each; each = LIST_NEXT(each, in_process))

#define FOR_EACH_STREAM(each, of_context)                                                                    \
    for (struct stream *each = LIST_FIRST(&(of_context)->streams); each; each = LIST_NEXT(each, in_context))

static CUresult invalidate(struct capture *capture, CUresult error) {
    capture->invalidated = true;
    return error;
}

static struct capture *capture_of(const struct event *event) {
    FOR_EACH_CAPTURE(capture)
        if (capture->id == event->capture_id)
            return capture;
    return NULL;
}

static CUresult frontier_add(struct frontier *frontier, const CUgraphNode *nodes, size_t count) {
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

static CUresult frontier_set(struct frontier *frontier, const CUgraphNode *nodes, size_t count) {
    SCOPED CUgraphNode *old = frontier->nodes;  // `nodes` may be these.
    *frontier = (struct frontier){0};
    return frontier_add(frontier, nodes, count);
}

bool captures_exist(void) {
    return !LIST_EMPTY(&captures);
}

// What captures rule out

// The legacy stream waits for every blocking stream, which a captured one cannot honour.
static struct capture *capture_blocking(const struct stream *stream) {
    if (!captures_exist() || !stream_is_legacy(stream))
        return NULL;
    FOR_EACH_STREAM(other, stream->context)
        if (other->capture && !(other->flags & CU_STREAM_NON_BLOCKING))
            return other->capture;
    return NULL;
}

CUresult captures_forbid_using(struct stream *stream) {
    if (stream->capture)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    struct capture *capture = capture_blocking(stream);
    return capture ? invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
}

CUresult captures_forbid_waiting_for(const struct context *context) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE(capture)
        if (capture->origin->context == context)
            result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

CUresult captures_forbid_unsafe_call(void) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH_CAPTURE(capture) {
        int mode = this_thread.capture_mode;
        bool forbidden =
            capture->thread == &this_thread
                ? mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                : mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (forbidden)
            result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return result;
}

CUresult capture_reject_event(const struct event *event) {
    struct capture *capture = capture_of(event);
    return capture ? invalidate(capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_ERROR_INVALID_VALUE;
}

// Capturing

CUresult capture_add(struct stream *stream, const struct operation *operation) {
    struct capture *capture = stream->capture;
    REQUIRE_OR(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    struct operation placed = *operation;
    bool needs_context =
        placed.type == CU_GRAPH_NODE_TYPE_KERNEL || placed.type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
    placed.context = needs_context ? stream->context->object.handle : NULL;
    struct node *node;
    struct dependencies dependencies = {stream->frontier.nodes, NULL, stream->frontier.count};
    CUresult result = graph_add(capture->graph, dependencies, &placed, &node);
    if (result)  // Other work that is refused for its arguments leaves the capture whole.
        return placed.type == CU_GRAPH_NODE_TYPE_KERNEL ? invalidate(capture, result) : result;
    CUgraphNode handle = node->object.handle;
    return frontier_set(&stream->frontier, &handle, 1);
}

struct node *capture_last_node(const struct stream *stream) {
    return handle_find(stream->frontier.nodes[0], KIND_NODE);
}

CUresult capture_record(struct stream *stream, struct event *event) {
    REQUIRE_OR(!stream->capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    event->capture_id = stream->capture->id;
    return frontier_set(&event->frontier, stream->frontier.nodes, stream->frontier.count);
}

CUresult capture_wait(struct stream *stream, struct event *event) {
    struct capture *capture = capture_of(event);
    if (!capture && !stream->capture)
        return CUDA_ERROR_INVALID_VALUE;  // The event's capture has ended.
    if (!capture) {
        bool stands_for_nothing = !event->recorded && !event->capture_id;
        return stands_for_nothing ? CUDA_SUCCESS
                                  : invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    }
    if (stream_is_legacy(stream))
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture)
        return invalidate(capture, invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    REQUIRE_OR(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    stream->capture = capture;
    return frontier_add(&stream->frontier, event->frontier.nodes, event->frontier.count);
}

// Beginning and ending

static void leave_capture(struct stream *stream) {
    free(stream->frontier.nodes);
    stream->frontier = (struct frontier){0};
    stream->capture = NULL;
}

static void end_capture(struct capture *capture, bool keep_graph) {
    struct graph *graph = capture->graph;
    bool discard = capture->owns_graph && !keep_graph;
    leave_capture(capture->origin);
    struct context *context;
    LIST_FOREACH(context, &contexts, in_process) {
        FOR_EACH_STREAM(stream, context)
            if (stream->capture == capture)
                leave_capture(stream);
    }
    LIST_REMOVE(capture, in_process);
    free(capture->default_edges);
    free(capture);
    graph->is_capturing = false;
    if (discard)
        graph_destroy(graph);
}

void capture_abandon(struct stream *stream) {
    if (stream->capture && stream->capture->origin == stream)
        end_capture(stream->capture, false);
    else
        leave_capture(stream);
}

static CUresult begin_capture(CUstream handle, struct graph *graph, int mode, struct stream **result) {
    static uint64_t last_id;
    TRY(stream_find(handle, result));
    struct stream *stream = *result;
    REQUIRE(mode >= 0 && mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    REQUIRE_OR(!stream_is_legacy(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE_OR(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    SCOPED struct capture *capture = malloc(sizeof *capture);
    REQUIRE_MEMORY(capture);
    *capture = (struct capture){
        .id = ++last_id,
        .mode = mode,
        .thread = &this_thread,
        .origin = stream,
        .graph = graph,
        .owns_graph = !graph,
    };
    if (!graph)
        TRY(graph_new(&capture->graph));
    capture->graph->is_capturing = true;
    LIST_INSERT_HEAD(&captures, capture, in_process);
    relaunches_forget();
    stream->capture = capture;
    capture = NULL;
    return CUDA_SUCCESS;
}

CUresult api_cuStreamBeginCapture_v2(CUstream handle, int mode) {
    struct stream *stream;
    return begin_capture(handle, NULL, mode, &stream);
}

CUresult api_cuStreamBeginCapture(CUstream handle) {
    return api_cuStreamBeginCapture_v2(handle, CU_STREAM_CAPTURE_MODE_RELAXED);
}

static CUresult check_nodes(const struct graph *graph, const CUgraphNode *nodes, size_t count) {
    REQUIRE(nodes || !count);
    struct node *node;
    for (size_t i = 0; i < count; i++)
        TRY(node_find_in(graph, nodes[i], &node));
    return CUDA_SUCCESS;
}

// Edge data only allows kernels to overlap, so a plain dependency honours it.
CUresult api_cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph_handle,
                                         const CUgraphNode *dependencies, const CUgraphEdgeData *data,
                                         size_t count, int mode) {
    (void)data;
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    REQUIRE(!graph->is_capturing);
    TRY(check_nodes(graph, dependencies, count));
    struct stream *stream;
    TRY(begin_capture(handle, graph, mode, &stream));
    return frontier_set(&stream->frontier, dependencies, count);
}

// Sets or tests the marks of a stream's last nodes.
static bool mark_frontier(const struct stream *stream, bool set) {
    bool all_marked = true;
    for (size_t i = 0; i < stream->frontier.count; i++) {
        struct node *node = handle_find(stream->frontier.nodes[i], KIND_NODE);
        if (node)
            all_marked &= node->mark |= set;
    }
    return all_marked;
}

// Whether the origin's last nodes come after those of every other stream.
static bool is_joined(struct capture *capture) {
    struct graph *graph = capture->graph;
    if (capture->edited || graph_sort(graph))
        return true;
    FOR_EACH_NODE(node, graph)
        node->mark = false;
    mark_frontier(capture->origin, true);
    for (size_t i = graph->node_count; i--;)
        for (size_t j = 0; j < graph->order[i]->dependency_count; j++)
            graph->order[i]->dependencies[j].from->mark |= graph->order[i]->mark;
    struct context *context;
    LIST_FOREACH(context, &contexts, in_process) {
        FOR_EACH_STREAM(stream, context)
            if (stream->capture == capture && !mark_frontier(stream, false))
                return false;
    }
    return true;
}

CUresult api_cuStreamEndCapture(CUstream handle, CUgraph *graph) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    SET_OPTIONAL(graph, NULL);
    struct capture *capture = stream->capture;
    REQUIRE_OR(capture, CUDA_ERROR_ILLEGAL_STATE);
    if (capture->origin != stream)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult result = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != &this_thread)
        result = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    else if (capture->invalidated)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!is_joined(capture))
        result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    else
        SET_OPTIONAL(graph, capture->graph->object.handle);
    end_capture(capture, graph && !result);
    return result;
}

// Questions and adjustments

CUresult api_cuStreamGetCaptureInfo_v3(CUstream handle, int *status, uint64_t *id, CUgraph *graph,
                                       const CUgraphNode **dependencies, const CUgraphEdgeData **data,
                                       size_t *count) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(status);
    REQUIRE_OR(!capture_blocking(stream), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    struct capture *capture = stream->capture;
    *status = !capture               ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                     : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    if (data) {
        free(capture->default_edges);
        *data = capture->default_edges = calloc(stream->frontier.count + 1, sizeof **data);
        REQUIRE_MEMORY(*data);
    }
    SET_OPTIONAL(id, capture->id);
    SET_OPTIONAL(graph, capture->graph->object.handle);
    SET_OPTIONAL(dependencies, stream->frontier.nodes);
    SET_OPTIONAL(count, stream->frontier.count);
    return CUDA_SUCCESS;
}

CUresult api_cuStreamGetCaptureInfo_v2(CUstream stream, int *status, uint64_t *id, CUgraph *graph,
                                       const CUgraphNode **dependencies, size_t *count) {
    return api_cuStreamGetCaptureInfo_v3(stream, status, id, graph, dependencies, NULL, count);
}

CUresult api_cuStreamGetCaptureInfo(CUstream stream, int *status, uint64_t *id) {
    return api_cuStreamGetCaptureInfo_v2(stream, status, id, NULL, NULL, NULL);
}

CUresult api_cuStreamIsCapturing(CUstream stream, int *status) {
    return api_cuStreamGetCaptureInfo(stream, status, NULL);
}

CUresult api_cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode *dependencies, size_t count,
                                               unsigned flags) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    REQUIRE_OR(stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    TRY(check_nodes(stream->capture->graph, dependencies, count));
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
        stream->capture->edited = true;
        return frontier_set(&stream->frontier, dependencies, count);
    }
    SCOPED CUgraphNode *copy =
        duplicate(dependencies, count * sizeof *copy);  // They may be the stream's own.
    REQUIRE_MEMORY(copy);
    return frontier_add(&stream->frontier, copy, count);
}

CUresult api_cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *dependencies,
                                                  const CUgraphEdgeData *data, size_t count, unsigned flags) {
    (void)data;
    return api_cuStreamUpdateCaptureDependencies(stream, dependencies, count, flags);
}

CUresult api_cuThreadExchangeStreamCaptureMode(int *mode) {
    REQUIRE(mode && *mode >= 0 && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    int previous = this_thread.capture_mode;
    this_thread.capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}
