#include "captured_graph.h"

CUresult stream_capture_begin(struct stream *stream, struct graph *graph, int mode) {
    SCOPED struct stream_capture *capture = malloc(sizeof *capture);
    REQUIRE_MEMORY(capture);
    *capture = (struct stream_capture){.graph = graph, .owns_graph = !graph};
    if (!graph)
        TRY(graph_new(&capture->graph));
    capture->graph->is_capturing = true;
    stream_capture_open(capture, stream, mode);
    capture = NULL;
    return CUDA_SUCCESS;
}

CUresult stream_capture_add(struct stream *stream, const struct operation *operation) {
    struct stream_capture *capture = stream->capture;
    REQUIRE_OR(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    struct operation placed = *operation;
    bool needs_context = placed.kind->type == CU_GRAPH_NODE_TYPE_KERNEL ||
                         placed.kind->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
    placed.context = needs_context ? stream->context->object.handle : NULL;
    struct node *node;
    struct dependencies dependencies = {stream->frontier.nodes, NULL, stream->frontier.count};
    CUresult result = graph_add(capture->graph, dependencies, &placed, &node);
    if (result)  // Other work that is refused for its arguments leaves the capture whole.
        return placed.kind->type == CU_GRAPH_NODE_TYPE_KERNEL ? stream_capture_invalidate(capture, result)
                                                              : result;
    CUgraphNode handle = node->object.handle;
    return frontier_set(&stream->frontier, &handle, 1);
}

struct node *stream_capture_last_node(const struct stream *stream) {
    return handle_find(stream->frontier.nodes[0], KIND_NODE);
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

bool stream_capture_is_joined(struct stream_capture *capture) {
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

void stream_capture_end(struct stream_capture *capture, bool keep_graph) {
    struct graph *graph = capture->graph;
    bool discard = capture->owns_graph && !keep_graph;
    stream_capture_close(capture);
    graph->is_capturing = false;
    if (discard)
        graph_destroy(graph);
}

void stream_capture_abandon(struct stream *stream) {
    if (stream->capture && stream->capture->origin == stream)
        stream_capture_end(stream->capture, false);
    else
        stream_capture_leave(stream);
}
