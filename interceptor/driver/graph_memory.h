// Memory that graph nodes allocate. It has its address from the node's creation on, so it is really
// allocated then, and really freed once no node names it and no launch has left it live.
#pragma once

#include "graph.h"
#include "memory.h"

// Gives a new allocation node its operation, with memory that one of its ancestors frees if there is any.
CUresult graph_memory_place(struct node *node, const struct operation *operation);
// Frees it for the program. The work that uses it must have been enqueued.
CUresult graph_memory_free(struct allocation *allocation);
// Whether a launch would allocate something that an earlier launch has not freed.
bool graph_has_live_memory(struct graph *graph);
