// Memory that graph nodes allocate. It has its address from the node's creation on, and is really freed once
// no node names it and no launch has left it live. A large block gets its pages at a launch, and gives them
// up between launches when memory is short.
#pragma once

#include "backing.h"
#include "pool.h"

struct graph_memory {
    CUgraph home;  // The graph that it was made for, which alone may use it again.
    unsigned nodes;
    bool live;
    bool is_idle;  // No launch has named it since a trim began to wait.
    struct backing backing;
    struct allocation *allocation;
    LIST_ENTRY(graph_memory) in_process;
};

extern LIST_HEAD(graph_memory_list, graph_memory) graph_memories;
extern struct usage graph_memory_usages[MAX_DEVICES];

// NULL unless such memory starts there.
struct graph_memory *graph_memory_at(CUdeviceptr address);
CUresult graph_memory_provide_pages(struct graph_memory *memory);
// Frees it for the program. The work that uses it must have been enqueued.
CUresult graph_memory_free(struct allocation *allocation);
CUresult graph_memory_free_if_unused(struct allocation *allocation);
// Takes the pages of all that is not live, and says whether there were any. It then waits for the device.
bool graph_memory_trim(struct device *device);
