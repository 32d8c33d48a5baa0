// Beginning and ending stream captures, and questions about them.
#include "../../graph/captured_graph.h"
#include "../entry_points.h"

static CUresult begin_capture(CUstream handle, struct graph *graph, int mode, struct stream **result) {
    TRY(stream_find(handle, result));
    struct stream *stream = *result;
    REQUIRE(mode >= 0 && mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    REQUIRE_OR(!stream_is_legacy(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE_OR(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    return stream_capture_begin(stream, graph, mode);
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

CUresult api_cuStreamEndCapture(CUstream handle, CUgraph *graph) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    SET_OPTIONAL(graph, NULL);
    struct stream_capture *capture = stream->capture;
    REQUIRE_OR(capture, CUDA_ERROR_ILLEGAL_STATE);
    if (capture->origin != stream)
        return stream_capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult result = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != &this_thread)
        result = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    else if (capture->invalidated)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!stream_capture_is_joined(capture))
        result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    else
        SET_OPTIONAL(graph, capture->graph->object.handle);
    stream_capture_end(capture, graph && !result);
    return result;
}

// Questions and adjustments

CUresult api_cuStreamGetCaptureInfo_v3(CUstream handle, int *status, uint64_t *id, CUgraph *graph,
                                       const CUgraphNode **dependencies, const CUgraphEdgeData **data,
                                       size_t *count) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(status);
    REQUIRE_OR(!stream_capture_blocking(stream), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    struct stream_capture *capture = stream->capture;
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
