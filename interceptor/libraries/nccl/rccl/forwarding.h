// Hands a communicator's operations to RCCL, which moves data from card to card.
//
// The ranks meet as always, and then make a communicator of RCCL's beside ours. Each must be a process of its
// own, since RCCL's calls wait for their peers unless one group holds them all.
#pragma once

#include "../plan.h"

// These two run in the communicator's thread, before and after the ranks meet.
struct seat rccl_describe_rank(const struct communicator *communicator);
// If RCCL fails for any rank, all go on without it. An error is that of the exchange between them.
ncclResult_t rccl_join(struct communicator *communicator);

// The first call ends RCCL's communicator, and aborts its work if ours has an error.
void rccl_leave(struct communicator *communicator);
ncclResult_t rccl_error(struct communicator *communicator);

// Every rank gets the same answer.
bool rccl_takes(const struct call *call);
// One collective, or sends and receives that run side by side. Null if there is no memory.
struct rccl_work *rccl_work_new(const struct call *const *calls, size_t count);
ncclResult_t rccl_enqueue(CUstream stream, struct rccl_work *work);
