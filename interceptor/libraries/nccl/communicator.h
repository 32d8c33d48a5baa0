// A communicator. A thread of its own joins the other ranks, stands for this one, and cleans up.
#pragma once

#include <semaphore.h>
#include <unistd.h>

#include "clique.h"
#include "kernels/combination.h"

enum stage { JOINING, JOINED, DRAINED, CLOSED };

// Pinned memory through which data passes. Work that is enqueued or captured may still use an outgrown one.
struct staging {
    char *memory;
    size_t bytes;
    struct staging *outgrown;
};

struct premultiplier {
    struct factor factor;  // It is not given if the operator has been destroyed.
    enum element element;
};

struct registration {
    LIST_ENTRY(registration) in_list;
    void *buffer;
};

struct communicator {
    uint32_t mark;
    pid_t process;  // A forked child has neither its thread nor its shared memory.
    atomic_uint holds;
    struct clique clique;
    ncclUniqueId id;
    CUcontext context;
    CUdevice device;
    bool is_blocking;
    atomic_int rccl_number;  // Zero if it does not use RCCL.
    atomic_uint stage;
    atomic_bool is_closing;
    sem_t closing;

    pthread_mutex_t enqueuing;  // Keeps the clean-up after an abort from what follows.
    struct staging *staging;
    // Its operations run one after another, in whichever streams or graphs they are.
    CUevent last_operation, last_captured;
    uint64_t last_capture;

    struct premultiplier *premultipliers;
    int premultiplier_count;
    LIST_HEAD(, registration) registrations;
};

enum { LIVE_COMMUNICATOR = 0x6e63636c };

#define EXPECT_COMMUNICATOR(communicator)                                                                    \
    EXPECT_THAT(                                                                                             \
        (communicator) && (communicator)->mark == LIVE_COMMUNICATOR && (communicator)->process == getpid(),  \
        "a communicator that exists and that this process made")

// Starts to join. The program holds the result until it is closed.
ncclResult_t communicator_open(ncclComm_t *result, const ncclUniqueId *id, int size, int rank,
                               CUcontext context, bool is_blocking);
// Waits until the ranks have met, and returns the communicator's error.
ncclResult_t communicator_await(struct communicator *communicator);
// Both give up the program's hold.
void communicator_close(struct communicator *communicator);
void communicator_abort(struct communicator *communicator);

struct communicator *communicator_hold(struct communicator *communicator);
// It makes no CUDA call, so a host function may use it.
void communicator_release(struct communicator *communicator);

// Its context must be current.
ncclResult_t communicator_reserve_staging(struct communicator *communicator, size_t bytes);
