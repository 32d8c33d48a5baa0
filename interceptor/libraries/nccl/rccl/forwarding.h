// Hands a communicator's operations to RCCL, which moves data from card to card.
//
// The ranks meet as always, and then make a communicator of RCCL's beside ours. Each must be a process of its
// own, since RCCL's calls wait for their peers unless one group holds them all.
#pragma once

#include "../../base/rocm.h"
#include "../exchange.h"
#include "../kernels/combination.h"

// These two run before and after the ranks meet, with the rank's context current.
struct seat rccl_describe_rank(CUdevice device);
// Gives `*number` that of RCCL's communicator, unless RCCL fails for any rank. Then all go on without it. An
// error is that of the exchange between them.
ncclResult_t rccl_join(struct clique *clique, atomic_int *number);

// These take any number. The first to end a communicator decides whether its work is aborted.
void rccl_leave(int number, bool aborts);
ncclResult_t rccl_error(int number);

// One collective, or sends and receives that run side by side.
struct rccl_work {
    struct rocm_call call;
    int number;
    size_t count;
    struct rccl_call {
        enum call_kind kind;
        const void *send;
        void *receive;
        size_t count;
        enum element element;
        enum reduction reduction;
        int root;  // Or the peer.
    } calls[];
};

ncclResult_t rccl_enqueue(CUstream stream, struct rccl_work *work);
