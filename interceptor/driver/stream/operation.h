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
    const struct operation_kind *kind;
    CUcontext context;  // Where it runs as a node. Null means wherever the graph is launched.
    union {
        struct launch launch;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
        CUevent event;
        struct {
            CUdeviceptr address;
            size_t size;
            const struct device *place;
        } prefetch;
        struct graph *child;
        CUDA_MEM_ALLOC_NODE_PARAMS memory;  // For both allocating and freeing.
        CUDA_BATCH_MEM_OP_NODE_PARAMS values;
        struct conditional conditional;
    };
};

struct node;

// The file that implements a kind of work defines one of these, so streams and graphs need not know it.
struct operation_kind {
    int type;  // A CU_GRAPH_NODE_TYPE.
    const char *name;
    // Checks and enqueues it.
    CUresult (*run)(const struct operation *operation, struct stream *stream);
    // Checks it and replaces what it borrows from the caller with copies. Optional, as is `release`.
    CUresult (*keep)(struct operation *operation);
    void (*release)(struct operation *operation);
    // Gives it to a new node, for a kind that must look at the node's ancestors. Optional.
    CUresult (*place)(struct node *node, const struct operation *operation);
};

extern const struct operation_kind empty_kind;

CUresult operation_copy(struct operation *copy, const struct operation *original);
void operation_release(struct operation *operation);

// Writes its calls of HIP into a script, for which the stream is then held. It returns at once, unless it is
// a conditional node and there is no side stream left for it.
CUresult operation_run_later(const struct operation *operation, struct stream *stream);

// HIP fills and copies pinned memory on the host, and for that first waits for the stream.
static inline bool host_work_needs_script(const struct stream *stream) {
    if (this_thread.script)
        return false;
    bool follows_legacy = !(stream->flags & CU_STREAM_NON_BLOCKING) && !stream_is_legacy(stream);
    return HIP(StreamQuery, stream->hip) == CUDA_ERROR_NOT_READY ||
           (follows_legacy && HIP(StreamQuery, NULL) == CUDA_ERROR_NOT_READY);
}
