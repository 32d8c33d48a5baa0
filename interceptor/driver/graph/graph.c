#include "graph.h"

#include "condition.h"

enum { MAX_NESTING = 256 };

CUresult graph_new(struct graph **result) {
    struct graph *graph = *result = object_new(KIND_GRAPH, sizeof *graph);
    REQUIRE_MEMORY(graph);
    TAILQ_INIT(&graph->nodes);
    return CUDA_SUCCESS;
}

// Graphs and nodes are not pinned: CUDA leaves it to the program not to use one from two threads at once.
CUresult graph_find(CUgraph handle, struct graph **graph) {
    *graph = handle_find(handle, KIND_GRAPH);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult node_find(CUgraphNode handle, struct node **node) {
    *node = handle_find(handle, KIND_NODE);
    return *node ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult node_find_in(const struct graph *graph, CUgraphNode handle, struct node **node) {
    TRY(node_find(handle, node));
    return (*node)->graph == graph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void forget_order(struct graph *graph) {
    free(graph->order);
    graph->order = NULL;
    graph->branch_count = 0;
}

void node_destroy(struct node *node) {
    handle_close(&node->object);
    TAILQ_REMOVE(&node->graph->nodes, node, in_graph);
    node->graph->node_count--;
    forget_order(node->graph);
    operation_release(&node->operation);
    free(node->plan);
    free(node->dependencies);
    free(node->hints.items);
    object_delete(&node->object);
}

void graph_destroy(struct graph *graph) {
    handle_close(&graph->object);
    while (!TAILQ_EMPTY(&graph->nodes))
        node_destroy(TAILQ_FIRST(&graph->nodes));
    holdings_release(&graph->holdings);
    graph_release_conditions(graph);
    forget_order(graph);
    object_delete(&graph->object);
}

CUresult node_add_edge(struct node *node, struct edge edge) {
    REQUIRE(edge.from != node);
    for (size_t i = 0; i < node->dependency_count; i++)
        REQUIRE(node->dependencies[i].from != edge.from);
    struct edge *larger = realloc(node->dependencies, (node->dependency_count + 1) * sizeof edge);
    REQUIRE_MEMORY(larger);
    node->dependencies = larger;
    node->dependencies[node->dependency_count++] = edge;
    forget_order(node->graph);
    return CUDA_SUCCESS;
}

bool node_remove_edge(struct node *node, const struct node *from) {
    for (size_t i = 0; i < node->dependency_count; i++) {
        if (node->dependencies[i].from == from) {
            struct edge *edge = &node->dependencies[i];
            memmove(edge, edge + 1, (--node->dependency_count - i) * sizeof *edge);
            forget_order(node->graph);
            return true;
        }
    }
    return false;
}

CUresult node_set_operation(struct node *node, const struct operation *operation) {
    struct operation old = node->operation;
    TRY(operation_copy(&node->operation, operation));
    operation_release(&old);
    free(node->plan);
    node->plan = NULL;
    node->graph->is_as_recorded = false;
    return CUDA_SUCCESS;
}

static CUresult fill_node(struct node *node, struct dependencies dependencies,
                          const struct operation *operation) {
    REQUIRE(dependencies.nodes || !dependencies.count);
    for (size_t i = 0; i < dependencies.count; i++) {
        struct edge edge = {.data = dependencies.data ? dependencies.data[i] : (CUgraphEdgeData){0}};
        TRY(node_find_in(node->graph, dependencies.nodes[i], &edge.from));
        TRY(node_add_edge(node, edge));
    }
    return (operation->kind->place ?: node_set_operation)(node, operation);
}

CUresult graph_add(struct graph *graph, struct dependencies dependencies, const struct operation *operation,
                   struct node **result) {
    struct node *node = *result = object_new(KIND_NODE, sizeof *node);
    REQUIRE_MEMORY(node);
    node->graph = graph;
    node->operation.kind = &empty_kind;
    TAILQ_INSERT_TAIL(&graph->nodes, node, in_graph);
    graph->node_count++;
    forget_order(graph);
    CUresult error = fill_node(node, dependencies, operation);
    if (error)
        node_destroy(node);
    return error;
}

void graph_number_nodes(struct graph *graph) {
    size_t position = 0;
    FOR_EACH_NODE(node, graph)
        node->mark = position++;
}

static CUresult copy_graph(struct graph *clone, struct graph *original) {
    SCOPED struct node **copies = calloc(original->node_count + 1, sizeof *copies);
    REQUIRE_MEMORY(copies);
    struct node **copy = copies;
    FOR_EACH_NODE(node, original) {
        TRY(graph_add(clone, (struct dependencies){0}, &node->operation, copy));
        TRY(hints_copy(&(*copy)->hints, &node->hints));
        (*copy++)->original = node->object.handle;
    }
    graph_number_nodes(original);
    FOR_EACH_NODE(node, original) {
        for (const struct edge *edge = node->dependencies; edge < node->dependencies + node->dependency_count;
             edge++)
            TRY(node_add_edge(copies[node->mark], (struct edge){copies[edge->from->mark], edge->data}));
    }
    clone->reuses_memory = original->reuses_memory;
    return holdings_share(&clone->holdings, &original->holdings);
}

CUresult graph_clone(struct graph *original, struct graph **clone) {
    static __thread int depth;
    REQUIRE(depth < MAX_NESTING);
    TRY(graph_new(clone));
    depth++;
    CUresult result = copy_graph(*clone, original);
    depth--;
    if (result)
        graph_destroy(*clone);
    return result;
}

// A depth-first walk. A node's mark counts the dependencies visited, plus one.
CUresult graph_sort(struct graph *graph) {
    const size_t unseen = 0, done = SIZE_MAX;
    if (graph->order)
        return CUDA_SUCCESS;
    SCOPED struct node **path = calloc(graph->node_count + 1, sizeof *path);
    SCOPED struct node **order = calloc(graph->node_count + 1, sizeof *order);
    REQUIRE_MEMORY(path && order);
    FOR_EACH_NODE(node, graph)
        node->mark = unseen;
    size_t sorted = 0, depth = 0;
    FOR_EACH_NODE(start, graph) {
        if (start->mark == unseen)
            (path[depth++] = start)->mark = 1;
        while (depth) {
            struct node *node = path[depth - 1];
            if (node->mark > node->dependency_count) {
                node->mark = done;
                order[sorted++] = path[--depth];
                continue;
            }
            struct node *next = node->dependencies[node->mark++ - 1].from;
            REQUIRE(next->mark == unseen || next->mark == done);
            if (next->mark == unseen)
                (path[depth++] = next)->mark = 1;
        }
    }
    graph->order = order;
    order = NULL;
    return CUDA_SUCCESS;
}

struct graph *inner_graph(const struct node *node, size_t index) {
    const struct operation *operation = &node->operation;
    if (operation->kind->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return index < operation->conditional.count ? operation->conditional.bodies[index] : NULL;
    return operation->kind->type == CU_GRAPH_NODE_TYPE_GRAPH && index == 0 ? operation->child : NULL;
}

struct node *graph_find_clone(struct graph *graph, CUgraphNode original) {
    FOR_EACH_NODE(node, graph) {
        if (original && node->original == original)
            return node;
        for (size_t i = 0; inner_graph(node, i); i++) {
            struct node *inner = graph_find_clone(inner_graph(node, i), original);
            if (inner)
                return inner;
        }
    }
    return NULL;
}
