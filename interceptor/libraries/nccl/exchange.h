// Messages between ranks, from host memory to host memory.
#pragma once

#include "clique.h"

// Goes before a message. The receiver knows what it must be, so ranks that disagree get an error.
struct envelope {
    uint64_t bytes;
    uint64_t call_bytes;  // Of the whole call, of which the message may be a piece.
    int32_t collective, root;
};

struct message {
    int peer;
    bool is_outgoing;
    void *data;
    struct envelope envelope;
    struct envelope received;
    size_t moved;
};

// Moves all the messages side by side, except that those to or from one peer keep their order. A failure is
// also the clique's.
ncclResult_t exchange(struct clique *clique, enum channel channel, struct message *messages, size_t count);

// Sends the record at `records` to every other rank, or receives each other rank's into its place there.
ncclResult_t exchange_with_all(struct clique *clique, bool is_outgoing, void *records, size_t size);
