// Graphs. They are ours alone: launching one puts its nodes into streams, in an order that its edges allow.
#pragma once

#include "../stream/operation.h"
#include "user_object.h"

struct edge {
    struct node *from;
    CUgraphEdgeData data;
};

struct node {
    struct object object;
    struct graph *graph;
    TAILQ_ENTRY(node) in_graph;
    struct operation operation;
    struct launch_plan *plan;  // Of a launch in an executable graph: replay.c.
    struct hints hints;
    struct edge *dependencies;
    size_t dependency_count;
    CUgraphNode original;  // The node that this one was cloned from.
    bool disabled;
    bool has_passed_memory_on;  // A later node allocates what this one frees.
    size_t mark;                // Scratch for whoever walks the graph.
    // How it is run, while the graph has a count of branches.
    size_t position;
    unsigned branch;
    bool is_awaited;  // By a node of another branch.
};

struct graph {
    struct object object;
    TAILQ_HEAD(, node) nodes;  // In the order of their creation.
    size_t node_count;
    struct node **order;    // Each after its dependencies. Null until needed, and after a change.
    unsigned branch_count;  // Likewise zero.
    bool reuses_memory;     // So its edges must stay.
    bool is_owned;          // By a node or an executable graph, so the program may not destroy it.
    bool is_capturing;
    bool is_as_recorded;  // No node has changed since replay.c looked.
    struct holdings holdings;
};

#define FOR_EACH_NODE(each, of_graph)                                                                        \
    for (struct node *each = TAILQ_FIRST(&(of_graph)->nodes); each; each = TAILQ_NEXT(each, in_graph))

// Nodes that a new one will depend on. `data` may be null.
struct dependencies {
    const CUgraphNode *nodes;
    const CUgraphEdgeData *data;
    size_t count;
};

CUresult graph_new(struct graph **graph);
CUresult graph_find(CUgraph handle, struct graph **graph);
CUresult graph_clone(struct graph *original, struct graph **clone);
void graph_destroy(struct graph *graph);
CUresult graph_add(struct graph *graph, struct dependencies dependencies, const struct operation *operation,
                   struct node **node);
// Fills in `order`, or fails if there is a cycle.
CUresult graph_sort(struct graph *graph);
// Sets each node's mark to its position in the graph.
void graph_number_nodes(struct graph *graph);
// A node's child graph or one of its bodies, or NULL after the last.
struct graph *inner_graph(const struct node *node, size_t index);
// Also looks inside those.
struct node *graph_find_clone(struct graph *graph, CUgraphNode original);
CUresult node_find(CUgraphNode handle, struct node **node);
CUresult node_find_in(const struct graph *graph, CUgraphNode handle, struct node **node);
CUresult node_add_edge(struct node *node, struct edge edge);
CUresult node_set_operation(struct node *node, const struct operation *operation);
// False if there is no such edge.
bool node_remove_edge(struct node *node, const struct node *from);
// No edge may still lead from it.
void node_destroy(struct node *node);
