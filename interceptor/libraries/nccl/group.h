// Groups. A call outside any is a group of its own.
#pragma once

#include "plan.h"

// What is put off until the group ends, after its calls, because it may wait for other ranks.
struct errand {
    ncclResult_t (*run)(struct errand *errand);  // It may add further errands.
    struct communicator *communicator;           // The group holds it meanwhile.
    ncclComm_t *result;
    bool is_blocking;
    bool meets;  // If the group has failed, a rank that it would wait for may be the one that failed.
    ncclUniqueId id;
    int color, key;
};

void group_begin(void);
// `status` is that of the call which began it. The first error in a group is also the group's, whose calls
// are then dropped.
ncclResult_t group_end(ncclResult_t status);

ncclResult_t group_add_call(struct call call);
ncclResult_t group_add_errand(struct errand errand);
