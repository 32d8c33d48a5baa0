// Executable graphs: instantiating, launching and updating.
#pragma once

#include "replay.h"

struct executable {
    struct object object;
    struct graph *graph;  // A clone.
    uint64_t flags;
    struct replay replay;
    // The latest launch, behind which the next must queue.
    hipEvent_t done;
    const struct device *last_device;
    uint64_t last_stream_id;
    struct moment end;
};

// It also sorts the graph, and those inside it.
CUresult graph_check_acyclic(struct graph *graph);

CUresult executable_new(struct graph *graph, uint64_t flags, CUgraphExec *handle);
CUresult executable_find(CUgraphExec handle, struct executable **executable);
CUresult executable_find_node(CUgraphExec handle, CUgraphNode original, struct node **node);
CUresult executable_launch(struct executable *executable, struct stream *stream);
// User objects must outlast the launches that use them.
void executable_wait_if_holding(struct executable *executable);
void executable_destroy(struct executable *executable);

// Puts a clone of the model in the place of a graph of the same shape.
CUresult graph_replace(struct graph **place, struct graph *model, CUgraphExecUpdateResultInfo *outcome);
