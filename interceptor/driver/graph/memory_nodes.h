// Nodes that allocate and free. An allocation takes memory that one of its ancestors frees, if there is any.
#pragma once

#include "graph.h"

extern const struct operation_kind allocate_kind, free_kind;

// Whether a launch would allocate something that an earlier launch has not freed.
bool graph_has_live_memory(struct graph *graph);
// Gives pages to what a launch will allocate, so that it need not stop half way.
CUresult graph_memory_prepare(struct graph *graph);
