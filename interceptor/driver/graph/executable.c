#include "executable.h"

#include "../context/activity.h"
#include "../stream/side_stream.h"
#include "../stream/stream_capture.h"
#include "conditional.h"
#include "graph_run.h"
#include "memory_nodes.h"
#include "submit.h"

CUresult graph_check_acyclic(struct graph *graph) {
    FOR_EACH_NODE(node, graph)
        for (size_t i = 0; inner_graph(node, i); i++)
            TRY(graph_check_acyclic(inner_graph(node, i)));
    return graph_sort(graph);
}

CUresult executable_new(struct graph *graph, uint64_t flags, CUgraphExec *handle) {
    struct graph *clone;
    TRY(graph_clone(graph, &clone));
    struct executable *executable = object_new(KIND_EXECUTABLE_GRAPH, sizeof *executable);
    if (!executable) {
        graph_destroy(clone);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    clone->is_owned = true;
    executable->graph = clone;
    executable->flags = flags;
    replay_prepare(&executable->replay, clone);
    *handle = executable->object.handle;
    return CUDA_SUCCESS;
}

CUresult executable_find(CUgraphExec handle, struct executable **executable) {
    *executable = handle_find(handle, KIND_EXECUTABLE_GRAPH);
    REQUIRE(*executable);
    return object_pin(&(*executable)->object);
}

CUresult executable_find_node(CUgraphExec handle, CUgraphNode original, struct node **node) {
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    *node = graph_find_clone(executable->graph, original);
    return *node ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult queue_behind_last_launch(struct executable *executable, struct stream *stream) {
    if (executable->done && executable->last_device != stream->context->device) {
        TRY(HIP_WAIT(EventSynchronize, executable->done));
        HIP(EventDestroy, executable->done);
        executable->done = NULL;
    }
    if (executable->done && executable->last_stream_id != stream->id) {
        TRY(HIP(StreamWaitEvent, stream->hip, executable->done, 0));
        stream->awaited = executable->end;
    }
    executable->last_device = stream->context->device;
    executable->last_stream_id = stream->id;
    return CUDA_SUCCESS;
}

// A graph that HIP has was found to hold nothing but launches, so its nodes need no other look.
static CUresult run_whole(struct executable *executable, struct stream *stream,
                          const struct operation *whole) {
    struct graph *graph = executable->graph;
    if (replay_is_ready(&executable->replay, graph, stream->context, &executable->done))
        return replay_launch(&executable->replay, graph, stream);
    REQUIRE(executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH ||
            !graph_has_live_memory(graph));
    TRY(graph_memory_prepare(graph));
    TRY(graph_reset_conditions(graph, stream));
    return stream_submit(stream, whole);
}

CUresult executable_launch(struct executable *executable, struct stream *stream) {
    struct operation whole = {&child_graph_kind, .child = executable->graph};
    if (stream->capture)
        return stream_submit(stream, &whole);
    TRY(stream_captures_forbid_using(stream));
    TRY(queue_behind_last_launch(executable, stream));
    CUresult result = run_whole(executable, stream, &whole);
    // Even after a failure, since the next launch takes it that the stream of this one has all before it.
    if (!executable->done)
        TRY(HIP(EventCreateWithFlags, &executable->done, CU_EVENT_DISABLE_TIMING));
    executable->end = stream_moment(stream);
    return HIP(EventRecord, executable->done, stream->hip) ?: result;
}

void executable_wait_if_holding(struct executable *executable) {
    if (executable->done && !LIST_EMPTY(&executable->graph->holdings))
        HIP_WAIT(EventSynchronize, executable->done);
}

void executable_destroy(struct executable *executable) {
    handle_close(&executable->object);
    object_await_sole_use(&executable->object);
    executable_wait_if_holding(executable);
    replay_retire(&executable->replay, &executable->done);
    if (executable->done)
        HIP(EventDestroy, executable->done);
    graph_destroy(executable->graph);
    object_delete(&executable->object);
}

// Updating. Nodes are paired in the order of their creation.

static CUgraphExecUpdateResultInfo compare_graphs(struct graph *old, struct graph *new) {
    if (old->node_count != new->node_count)
        return (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    graph_number_nodes(old);
    graph_number_nodes(new);
    const struct node *before = TAILQ_FIRST(&old->nodes);
    FOR_EACH_NODE(after, new) {
        CUgraphExecUpdateResultInfo change = {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED,
                                              after->object.handle, NULL};
        if (before->dependency_count != after->dependency_count)
            return change;
        for (size_t i = 0; i < after->dependency_count; i++) {
            change.errorFromNode = after->dependencies[i].from->object.handle;
            if (before->dependencies[i].from->mark != after->dependencies[i].from->mark)
                return change;
        }
        if (before->operation.kind->type != after->operation.kind->type)
            return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED,
                                                 change.errorNode, NULL};
        for (size_t i = 0; inner_graph(before, i) || inner_graph(after, i); i++) {
            if (!inner_graph(before, i) || !inner_graph(after, i))
                return change;
            CUgraphExecUpdateResultInfo inner = compare_graphs(inner_graph(before, i), inner_graph(after, i));
            if (inner.result)
                return inner;
        }
        before = TAILQ_NEXT(before, in_graph);
    }
    return (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

// The program goes on naming nodes by the graph that it instantiated, and what it disabled stays so.
static void inherit_identities(struct graph *new, struct graph *old) {
    const struct node *before = TAILQ_FIRST(&old->nodes);
    FOR_EACH_NODE(after, new) {
        after->original = before->original;
        after->disabled = before->disabled;
        for (size_t i = 0; inner_graph(after, i); i++)
            inherit_identities(inner_graph(after, i), inner_graph(before, i));
        before = TAILQ_NEXT(before, in_graph);
    }
}

CUresult graph_replace(struct graph **place, struct graph *model, CUgraphExecUpdateResultInfo *outcome) {
    *outcome = compare_graphs(*place, model);
    REQUIRE_OR(outcome->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    struct graph *old = *place, *new;
    outcome->result = CU_GRAPH_EXEC_UPDATE_ERROR;
    TRY(graph_clone(model, &new));
    outcome->result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    new->is_owned = true;
    inherit_identities(new, old);
    *place = new;
    graph_destroy(old);
    return CUDA_SUCCESS;
}
