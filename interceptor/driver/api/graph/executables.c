// Instantiating graphs, and launching and updating the result.
#include "../../core/log.h"
#include "../../graph/executable.h"
#include "../entry_points.h"

CUresult api_cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    struct stream *stream;
    TRY(stream_find(stream_handle, &stream));
    return executable_launch(executable, stream);
}

CUresult api_cuGraphExecDestroy(CUgraphExec handle) {
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    executable_destroy(executable);
    return CUDA_SUCCESS;
}

// Its kernels were loaded when their nodes were made, so there is nothing more to upload.
CUresult api_cuGraphUpload(CUgraphExec handle, CUstream stream_handle) {
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    struct stream *stream;
    return stream_find(stream_handle, &stream);
}

// Instantiating

static CUresult instantiate(CUgraphExec *handle, CUgraph graph_handle, uint64_t flags, int *outcome) {
    *outcome = CUDA_GRAPH_INSTANTIATE_ERROR;
    REQUIRE(handle && flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return unsupported("launching a graph from the device", "there is no device runtime");
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    if (graph_check_acyclic(graph)) {
        *outcome = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
        return CUDA_ERROR_INVALID_VALUE;
    }
    TRY(executable_new(graph, flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD, handle));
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

// Updating

CUresult api_cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph_handle,
                                  CUgraphExecUpdateResultInfo *outcome) {
    REQUIRE(outcome);
    *outcome = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    struct executable *executable;
    TRY(executable_find(handle, &executable));
    executable_wait_if_holding(executable);
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    return graph_replace(&executable->graph, graph, outcome);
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
    REQUIRE(node->operation.kind->type == CU_GRAPH_NODE_TYPE_GRAPH);
    CUgraphExecUpdateResultInfo outcome;
    CUresult result = graph_replace(&node->operation.child, graph, &outcome);
    return result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE ? CUDA_ERROR_INVALID_VALUE : result;
}

static CUresult find_switchable(CUgraphExec handle, CUgraphNode original, struct node **node) {
    TRY(executable_find_node(handle, original, node));
    int type = (*node)->operation.kind->type;
    REQUIRE(type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
            type == CU_GRAPH_NODE_TYPE_MEMSET);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode original, unsigned enabled) {
    struct node *node;
    TRY(find_switchable(handle, original, &node));
    node->disabled = !enabled;
    node->graph->is_as_recorded = false;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode original, unsigned *enabled) {
    REQUIRE(enabled);
    struct node *node;
    TRY(find_switchable(handle, original, &node));
    *enabled = !node->disabled;
    return CUDA_SUCCESS;
}
