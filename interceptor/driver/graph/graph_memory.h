// Memory that graph nodes allocate. It has its address from the node's creation on, and is really freed once no
// node names it and no launch has left it live. A large block gets its pages at a launch, and gives them up
// between launches when memory is short.
#pragma once

#include "graph.h"
#include "../memory/memory.h"

// Gives a new allocation node its operation, with memory that one of its ancestors frees if there is any.
CUresult graph_memory_place(struct node *node, const struct operation *operation);
// Frees it for the program. The work that uses it must have been enqueued.
CUresult graph_memory_free(struct allocation *allocation);
// Whether a launch would allocate something that an earlier launch has not freed.
bool graph_has_live_memory(struct graph *graph);
// Gives pages to what a launch will allocate, so that it need not stop half way.
CUresult graph_memory_prepare(struct graph *graph);
// Takes the pages of all that is not live, and says whether there were any. It then waits for the device.
bool graph_memory_trim(struct device *device);
