// Creating and cloning graphs, and changing their edges.
#include "../../graph/graph.h"
#include "../entry_points.h"

CUresult api_cuGraphCreate(CUgraph *handle, unsigned flags) {
    REQUIRE(handle && flags == 0);
    struct graph *graph;
    TRY(graph_new(&graph));
    *handle = graph->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphDestroy(CUgraph handle) {
    struct graph *graph;
    TRY(graph_find(handle, &graph));
    REQUIRE(!graph->is_owned && !graph->is_capturing);
    graph_destroy(graph);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphClone(CUgraph *result, CUgraph handle) {
    REQUIRE(result);
    struct graph *original, *clone;
    TRY(graph_find(handle, &original));
    TRY(graph_clone(original, &clone));
    *result = clone->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphNodeFindInClone(CUgraphNode *result, CUgraphNode original, CUgraph clone_handle) {
    struct graph *clone;
    TRY(graph_find(clone_handle, &clone));
    const struct node *node = graph_find_clone(clone, original);
    REQUIRE(result && node);
    *result = node->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphDestroyNode(CUgraphNode handle) {
    struct node *node;
    TRY(node_find(handle, &node));
    REQUIRE(!node->graph->reuses_memory);
    FOR_EACH_NODE(other, node->graph)
        node_remove_edge(other, node);
    node_destroy(node);
    return CUDA_SUCCESS;
}

static CUresult change_edges(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                             const CUgraphEdgeData *data, size_t count, bool add) {
    struct graph *graph;
    TRY(graph_find(handle, &graph));
    REQUIRE((from && to) || !count);
    REQUIRE(add || !graph->reuses_memory);  // CUDA forbids it in any graph with memory nodes.
    for (size_t i = 0; i < count; i++) {
        struct edge edge = {.data = data ? data[i] : (CUgraphEdgeData){0}};
        struct node *node;
        TRY(node_find_in(graph, from[i], &edge.from));
        TRY(node_find_in(graph, to[i], &node));
        if (add)
            TRY(node_add_edge(node, edge));
        else
            REQUIRE(node_remove_edge(node, edge.from));
    }
    return CUDA_SUCCESS;
}

CUresult api_cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                       const CUgraphEdgeData *data, size_t count) {
    return change_edges(graph, from, to, data, count, true);
}

CUresult api_cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                    size_t count) {
    return change_edges(graph, from, to, NULL, count, true);
}

CUresult api_cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                          const CUgraphEdgeData *data, size_t count) {
    return change_edges(graph, from, to, data, count, false);
}

CUresult api_cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                       size_t count) {
    return change_edges(graph, from, to, NULL, count, false);
}
