// Executable graphs: instantiating, launching and updating.
#include "../api/entry_points.h"
#include "graph.h"
#include "graph_memory.h"
#include "../core/log.h"
#include "../stream/side_stream.h"

struct executable {
    struct object object;
    struct graph *graph;  // A clone.
    uint64_t flags;
    // The latest launch, behind which the next must queue.
    hipEvent_t done;
    const struct device *last_device;
    uint64_t last_stream_id;
    struct moment end;
};

static CUresult executable_find(CUgraphExec handle, struct executable **executable) {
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

// Running

static CUresult run_child(const struct operation *operation, struct stream *stream) {
    return graph_run(operation->child, stream);
}

static CUresult keep_child(struct operation *operation) {
    TRY(graph_clone(operation->child, &operation->child));
    operation->child->is_owned = true;
    return CUDA_SUCCESS;
}

static void release_child(struct operation *operation) {
    graph_destroy(operation->child);
}

const struct operation_kind child_graph_kind = {"graph", run_child, keep_child, release_child};

static CUresult queue_behind_last_launch(struct executable *executable, struct stream *stream) {
    if (executable->done && executable->last_device != stream->context->device) {
        TRY(HIP_WAIT(EventSynchronize, executable->done));
        HIP(EventDestroy, executable->done);
        executable->done = NULL;
    }
    if (!executable->done) {
        TRY(HIP(EventCreateWithFlags, &executable->done, CU_EVENT_DISABLE_TIMING));
    } else if (executable->last_stream_id != stream->id) {
        TRY(HIP(StreamWaitEvent, stream->hip, executable->done, 0));
        stream->awaited = executable->end;
    }
    executable->last_device = stream->context->device;
    executable->last_stream_id = stream->id;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    struct stream *stream;
    TRY(stream_find(stream_handle, &stream));
    struct operation whole = {CU_GRAPH_NODE_TYPE_GRAPH, .child = executable->graph};
    if (stream->capture)
        return stream_submit(stream, &whole);
    REQUIRE(executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH ||
            !graph_has_live_memory(executable->graph));
    TRY(graph_memory_prepare(executable->graph));
    TRY(queue_behind_last_launch(executable, stream));
    TRY(graph_reset_conditions(executable->graph, stream));
    TRY(stream_submit(stream, &whole));
    executable->end = stream_moment(stream);
    return HIP(EventRecord, executable->done, stream->hip);
}

// Its kernels were loaded when their nodes were made, so there is nothing more to upload.
CUresult api_cuGraphUpload(CUgraphExec handle, CUstream stream_handle) {
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    struct stream *stream;
    return stream_find(stream_handle, &stream);
}

// Instantiating

static CUresult check_acyclic(struct graph *graph) {
    FOR_EACH_NODE(node, graph)
        for (size_t i = 0; inner_graph(node, i); i++)
            TRY(check_acyclic(inner_graph(node, i)));
    return graph_sort(graph);
}

static CUresult instantiate(CUgraphExec *handle, CUgraph graph_handle, uint64_t flags, int *outcome) {
    *outcome = CUDA_GRAPH_INSTANTIATE_ERROR;
    REQUIRE(handle && flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return unsupported("launching a graph from the device", "there is no device runtime");
    struct graph *graph, *clone;
    TRY(graph_find(graph_handle, &graph));
    if (check_acyclic(graph)) {
        *outcome = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
        return CUDA_ERROR_INVALID_VALUE;
    }
    TRY(graph_clone(graph, &clone));
    struct executable *executable = object_new(KIND_EXECUTABLE_GRAPH, sizeof *executable);
    if (!executable) {
        graph_destroy(clone);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    clone->is_owned = true;
    executable->graph = clone;
    executable->flags = flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    *handle = executable->object.handle;
    *outcome = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphInstantiateWithParams(CUgraphExec *handle, CUgraph graph,
                                          CUDA_GRAPH_INSTANTIATE_PARAMS *request) {
    REQUIRE(request);
    request->hErrNode_out = NULL;
    return instantiate(handle, graph, request->flags, &request->result_out);
}

CUresult api_cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph, uint64_t flags) {
    int outcome;
    return instantiate(handle, graph, flags, &outcome);
}

CUresult api_cuGraphInstantiate_v2(CUgraphExec *handle, CUgraph graph, CUgraphNode *error_node, char *log,
                                   size_t log_size) {
    SET_OPTIONAL(error_node, NULL);
    if (log && log_size)
        *log = '\0';
    return api_cuGraphInstantiateWithFlags(handle, graph, 0);
}

CUresult api_cuGraphExecGetFlags(CUgraphExec handle, uint64_t *flags) {
    REQUIRE(flags);
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    *flags = executable->flags;
    return CUDA_SUCCESS;
}

// User objects must outlast the launches that use them.
static void wait_if_holding(struct executable *executable) {
    if (executable->done && !LIST_EMPTY(&executable->graph->holdings))
        HIP_WAIT(EventSynchronize, executable->done);
}

CUresult api_cuGraphExecDestroy(CUgraphExec handle) {
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    handle_close(&executable->object);
    object_await_sole_use(&executable->object);
    wait_if_holding(executable);
    if (executable->done)
        HIP(EventDestroy, executable->done);
    graph_destroy(executable->graph);
    object_delete(&executable->object);
    return CUDA_SUCCESS;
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
        if (before->operation.type != after->operation.type)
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

static CUresult replace_graph(struct graph **place, struct graph *model,
                              CUgraphExecUpdateResultInfo *outcome) {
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

CUresult api_cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph_handle,
                                  CUgraphExecUpdateResultInfo *outcome) {
    REQUIRE(outcome);
    *outcome = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    wait_if_holding(executable);
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    return replace_graph(&executable->graph, graph, outcome);
}

CUresult api_cuGraphExecUpdate(CUgraphExec handle, CUgraph graph, CUgraphNode *error_node, int *outcome) {
    CUgraphExecUpdateResultInfo details;
    CUresult result = api_cuGraphExecUpdate_v2(handle, graph, &details);
    SET_OPTIONAL(error_node, details.errorNode);
    SET_OPTIONAL(outcome, details.result);
    return result;
}

CUresult api_cuGraphExecChildGraphNodeSetParams(CUgraphExec handle, CUgraphNode original,
                                                CUgraph graph_handle) {
    struct node *node;
    TRY(executable_find_node(handle, original, &node));
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    REQUIRE(node->operation.type == CU_GRAPH_NODE_TYPE_GRAPH);
    CUgraphExecUpdateResultInfo outcome;
    CUresult result = replace_graph(&node->operation.child, graph, &outcome);
    return result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE ? CUDA_ERROR_INVALID_VALUE : result;
}

static CUresult find_switchable(CUgraphExec handle, CUgraphNode original, struct node **node) {
    TRY(executable_find_node(handle, original, node));
    int type = (*node)->operation.type;
    REQUIRE(type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
            type == CU_GRAPH_NODE_TYPE_MEMSET);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode original, unsigned enabled) {
    struct node *node;
    TRY(find_switchable(handle, original, &node));
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode original, unsigned *enabled) {
    REQUIRE(enabled);
    struct node *node;
    TRY(find_switchable(handle, original, &node));
    *enabled = !node->disabled;
    return CUDA_SUCCESS;
}
