// One piece of work for a stream. The same description is run at once, or kept as a node of a graph.
#pragma once

#include "stream.h"

struct launch {
    CUfunction function;  // Or a CUkernel.
    unsigned grid[3], block[3], shared_bytes;
    bool cooperative;
    void **parameters, **extra;
};

struct conditional {
    struct condition *condition;
    int type;  // A CU_GRAPH_COND_TYPE.
    unsigned count;
    struct graph **bodies;
    CUgraph *handles;  // Of the bodies.
};

struct operation {
    int type;           // A CU_GRAPH_NODE_TYPE.
    CUcontext context;  // Where it runs as a node. Null means wherever the graph is launched.
    union {
        struct launch launch;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
        CUevent event;
        struct graph *child;
        CUDA_MEM_ALLOC_NODE_PARAMS memory;  // For both allocating and freeing.
        CUDA_BATCH_MEM_OP_NODE_PARAMS values;
        struct conditional conditional;
    };
};

struct operation_kind {
    const char *name;
    // Checks and enqueues it.
    CUresult (*run)(const struct operation *operation, struct stream *stream);
    // Checks it and replaces what it borrows from the caller with copies. Optional, as is `release`.
    CUresult (*keep)(struct operation *operation);
    void (*release)(struct operation *operation);
};

extern const struct operation_kind launch_kind, copy_kind, fill_kind, host_function_kind, child_graph_kind,
    event_wait_kind, event_record_kind, allocate_kind, free_kind, value_operations_kind, conditional_kind;

const struct operation_kind *kind_of(const struct operation *operation);
CUresult operation_copy(struct operation *copy, const struct operation *original);
void operation_release(struct operation *operation);

// Runs the operation, or adds it to the graph that the stream is capturing.
CUresult stream_submit(struct stream *stream, const struct operation *operation);
CUresult submit(CUstream handle, const struct operation *operation);
// For the calls without "Async": uses the default stream, and with `wait` returns when the work is done.
CUresult submit_blocking(const struct operation *operation, bool wait);

// Whether HIP has the calling thread take part, and wait.
bool copy_needs_host(const CUDA_MEMCPY3D *copy);
CUresult launch_apply_attribute(struct launch *launch, int id, const CUlaunchAttributeValue *value);
