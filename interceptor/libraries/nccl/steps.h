// The steps that carry out NCCL's calls in a stream. Data is copied to pinned memory, a host function
// exchanges it with the other ranks while the stream waits, and a copy or a kernel takes in what came.
#pragma once

#include "communicator.h"
#include "exchange.h"

struct step {
    // A communicator's operations follow each other: each awaits the last, and then marks its own end.
    enum { AWAIT_LAST, MARK_END, COPY, COMBINE, EXCHANGE, FORWARD } kind;
    struct communicator *communicator;
    CUstream stream;
    union {
        struct {
            void *to;
            const void *from;
            size_t bytes;
        } copy;
        struct combination combination;
        struct parcel *parcel;        // The step's own, until it is enqueued.
        struct rccl_work *forwarded;  // The step's own.
    };
};

// The messages of one exchange.
struct parcel {
    struct communicator *communicator;
    enum channel channel;
    size_t count;
    struct message messages[];
};

// The steps for one context, in order.
struct steps {
    CUcontext context;
    struct step *all;
    size_t count, room, enqueued;
};

int element_size(enum element element);

// It has room for `most` messages, and none yet. Null if there is no memory.
struct parcel *parcel_new(struct communicator *communicator, enum channel channel, size_t most);

// It takes the step's parcel, even if it fails.
ncclResult_t steps_add(struct steps *steps, struct step step);
// Enqueues those that are left, up to and including the next exchange.
ncclResult_t steps_enqueue_some(struct steps *steps);
void steps_free(struct steps *steps);
