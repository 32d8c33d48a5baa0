// Questions about a graph's shape.
#include <stdio.h>

#include "../../graph/graph.h"
#include "../../module/module.h"
#include "../entry_points.h"

// The arrays in which a query answers. Without any, the caller only wants the count.
struct answer {
    CUgraphNode *from, *to;
    CUgraphEdgeData *data;
    size_t *count;  // Their capacity on entry.
    size_t found;
    bool lossy;
};

static void add_to_answer(struct answer *answer, const struct node *from, const struct node *to,
                          CUgraphEdgeData data) {
    size_t index = answer->found++;
    if ((!answer->from && !answer->to) || index >= *answer->count)
        return;
    if (answer->from)
        answer->from[index] = from ? from->object.handle : NULL;
    if (answer->to)
        answer->to[index] = to ? to->object.handle : NULL;
    if (answer->data)
        answer->data[index] = data;
    else
        answer->lossy |= data.from_port || data.to_port || data.type;
}

static CUresult finish_answer(struct answer *answer) {
    size_t found = answer->found;
    bool has_arrays = answer->from || answer->to;
    while (has_arrays && answer->found < *answer->count)
        add_to_answer(answer, NULL, NULL, (CUgraphEdgeData){0});
    *answer->count = has_arrays ? MIN(found, *answer->count) : found;
    return answer->lossy ? CUDA_ERROR_LOSSY_QUERY : CUDA_SUCCESS;
}

static CUresult list_nodes(CUgraph handle, CUgraphNode *nodes, size_t *count, bool only_roots) {
    REQUIRE(count);
    struct graph *graph;
    TRY(graph_find(handle, &graph));
    struct answer answer = {.from = nodes, .count = count};
    FOR_EACH_NODE(node, graph)
        if (!only_roots || !node->dependency_count)
            add_to_answer(&answer, node, NULL, (CUgraphEdgeData){0});
    return finish_answer(&answer);
}

// Lists the edges that lead from `from` to `to`, where null stands for any node.
static CUresult list_edges(struct graph *graph, const struct node *from, const struct node *to,
                           struct answer answer) {
    REQUIRE(answer.count);
    FOR_EACH_NODE(node, graph) {
        for (size_t i = 0; (!to || node == to) && i < node->dependency_count; i++)
            if (!from || node->dependencies[i].from == from)
                add_to_answer(&answer, node->dependencies[i].from, node, node->dependencies[i].data);
    }
    return finish_answer(&answer);
}

CUresult api_cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return list_nodes(graph, nodes, count, false);
}

CUresult api_cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return list_nodes(graph, nodes, count, true);
}

CUresult api_cuGraphGetEdges_v2(CUgraph handle, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data,
                                size_t *count) {
    REQUIRE(!from == !to);
    struct graph *graph;
    TRY(graph_find(handle, &graph));
    return list_edges(graph, NULL, NULL, (struct answer){from, to, data, .count = count});
}

CUresult api_cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count) {
    return api_cuGraphGetEdges_v2(graph, from, to, NULL, count);
}

CUresult api_cuGraphNodeGetDependencies_v2(CUgraphNode handle, CUgraphNode *nodes, CUgraphEdgeData *data,
                                           size_t *count) {
    struct node *node;
    TRY(node_find(handle, &node));
    return list_edges(node->graph, NULL, node, (struct answer){.from = nodes, .data = data, .count = count});
}

CUresult api_cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count) {
    return api_cuGraphNodeGetDependencies_v2(node, nodes, NULL, count);
}

CUresult api_cuGraphNodeGetDependentNodes_v2(CUgraphNode handle, CUgraphNode *nodes, CUgraphEdgeData *data,
                                             size_t *count) {
    struct node *node;
    TRY(node_find(handle, &node));
    return list_edges(node->graph, node, NULL, (struct answer){.to = nodes, .data = data, .count = count});
}

CUresult api_cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count) {
    return api_cuGraphNodeGetDependentNodes_v2(node, nodes, NULL, count);
}

CUresult api_cuGraphNodeGetType(CUgraphNode handle, int *type) {
    REQUIRE(type);
    struct node *node;
    TRY(node_find(handle, &node));
    *type = node->operation.kind->type;
    return CUDA_SUCCESS;
}

static void print_label(FILE *file, const struct operation *operation) {
    fputs(operation->kind->name, file);
    if (operation->kind->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return;
    const struct function *function = handle_find(operation->launch.function, KIND_FUNCTION);
    fputc(' ', file);
    for (const char *c = function ? function->kernel->name : "(unloaded)"; *c; c++)
        fputc(*c == '"' || *c == '\\' ? '_' : *c, file);
}

static void print_nodes(FILE *file, struct graph *graph) {
    FOR_EACH_NODE(node, graph) {
        void *handle = node->object.handle;
        fprintf(file, "\"%p\" [label=\"", handle);
        print_label(file, &node->operation);
        fputs("\"];\n", file);
        for (size_t i = 0; i < node->dependency_count; i++)
            fprintf(file, "\"%p\" -> \"%p\";\n", node->dependencies[i].from->object.handle, handle);
        if (node->operation.kind->type == CU_GRAPH_NODE_TYPE_GRAPH) {
            fprintf(file, "subgraph \"cluster_%p\" {\nlabel=\"child of %p\";\n", handle, handle);
            print_nodes(file, node->operation.child);
            fputs("}\n", file);
        }
    }
}

// The flags ask for more detail, whose form CUDA does not define.
CUresult api_cuGraphDebugDotPrint(CUgraph handle, const char *path, unsigned flags) {
    (void)flags;
    REQUIRE(path);
    struct graph *graph;
    TRY(graph_find(handle, &graph));
    FILE *file = fopen(path, "we");
    REQUIRE_OR(file, CUDA_ERROR_OPERATING_SYSTEM);
    fputs("digraph dot {\n", file);
    print_nodes(file, graph);
    fputs("}\n", file);
    return fclose(file) ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}
