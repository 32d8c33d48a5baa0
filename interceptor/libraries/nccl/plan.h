// From NCCL's calls to steps.
#pragma once

#include "steps.h"

// Who sends to whom, and which buffers hold a block for each rank.
struct pattern {
    bool only_root_sends, only_root_receives, sends_blocks, receives_blocks, reduces;
};
extern const struct pattern patterns[];

struct call {
    enum call_kind kind;
    const char *send;
    char *receive;
    size_t count;
    enum element element;
    enum reduction reduction;
    int root;  // Or the peer.
    struct communicator *communicator;
    CUstream stream;
    struct factor factor;
};

// Adds the steps of those calls that are the communicator's. As in NCCL, its collectives run one after
// another, and then its sends and receives run side by side. Its context must be current.
ncclResult_t plan_calls(struct steps *steps, struct communicator *communicator, const struct call *calls,
                        size_t count);
