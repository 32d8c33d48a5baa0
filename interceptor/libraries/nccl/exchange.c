#include "exchange.h"

// Moves what fits without waiting, in pieces small enough that both ends can copy at once.
static size_t move_bytes(struct ring *ring, size_t capacity, bool is_outgoing, char *data, size_t wanted) {
    uint64_t written = ring->written, read = ring->read;
    size_t ready = is_outgoing ? capacity - (written - read) : written - read;
    size_t at = (is_outgoing ? written : read) % capacity;
    size_t bytes = MIN(MIN(wanted, ready), MIN(capacity - at, capacity / 4));
    if (is_outgoing) {
        memcpy(ring->bytes + at, data, bytes);
        ring->written = written + bytes;
    } else {
        memcpy(data, ring->bytes + at, bytes);
        ring->read = read + bytes;
    }
    return bytes;
}

static bool is_done(const struct message *message) {
    return message->moved == sizeof message->envelope + message->envelope.bytes;
}

static ncclResult_t disagree(struct clique *clique, const struct message *message) {
    return complain(INVALID_USAGE,
                    "NCCL expects matching calls, but those of ranks %d and %d differ in kind, root or size "
                    "(%lu and %lu bytes)",
                    clique->rank, message->peer, message->envelope.call_bytes, message->received.call_bytes);
}

static ncclResult_t advance(struct clique *clique, enum channel channel, struct message *message) {
    bool is_outgoing = message->is_outgoing;
    int from = is_outgoing ? clique->rank : message->peer, to = is_outgoing ? message->peer : clique->rank;
    struct ring *ring = clique_ring(clique, channel, from, to);
    size_t capacity = clique_ring_bytes(clique), head = sizeof message->envelope;
    if (message->moved < head) {
        char *envelope = (char *)(is_outgoing ? &message->envelope : &message->received);
        message->moved +=
            move_bytes(ring, capacity, is_outgoing, envelope + message->moved, head - message->moved);
        if (!is_outgoing && message->moved == head && memcmp(envelope, &message->envelope, head))
            return disagree(clique, message);
    }
    if (message->moved >= head && !is_done(message)) {
        size_t at = message->moved - head;
        message->moved +=
            move_bytes(ring, capacity, is_outgoing, (char *)message->data + at, message->envelope.bytes - at);
    }
    return SUCCESS;
}

// Sets of ranks.
struct pass {
    uint64_t awaited, stirred;
};

static ncclResult_t advance_all(struct clique *clique, enum channel channel, struct message *messages,
                                size_t count, struct pass *pass) {
    uint64_t busy[2] = {};  // By direction.
    for (struct message *message = messages; message < messages + count; message++) {
        uint64_t peer = 1ull << message->peer;
        if (is_done(message) || busy[message->is_outgoing] & peer)
            continue;
        size_t before = message->moved;
        TRY(advance(clique, channel, message));
        pass->stirred |= message->moved > before ? peer : 0;
        busy[message->is_outgoing] |= is_done(message) ? 0 : peer;
    }
    pass->awaited = busy[0] | busy[1];
    return SUCCESS;
}

static ncclResult_t move_all(struct clique *clique, enum channel channel, struct message *messages,
                             size_t count) {
    // A lost rank may have written all that is needed just before it went, so it gets one more pass.
    for (uint64_t lost = 0;;) {
        atomic_uint *doorbell = &clique->meeting->members[clique->rank].doorbell;
        unsigned rings = *doorbell;
        TRY(clique->error);
        struct pass pass = {};
        TRY(advance_all(clique, channel, messages, count, &pass));
        for (int rank = 0; rank < clique->size; rank++)
            if (pass.stirred >> rank & 1)
                clique_wake(clique, rank);
        if (!pass.awaited)
            return SUCCESS;
        if (pass.stirred)
            continue;
        if (lost & pass.awaited)
            return complain(REMOTE_ERROR, "NCCL's rank %d was waiting for rank %d, which has failed or ended",
                            clique->rank, __builtin_ctzll(lost & pass.awaited));
        for (int rank = 0; rank < clique->size; rank++)
            lost |= pass.awaited >> rank & 1 && clique_has_lost(clique, rank) ? 1ull << rank : 0;
        if (!(lost & pass.awaited))
            doze(doorbell, rings);
    }
}

ncclResult_t exchange(struct clique *clique, enum channel channel, struct message *messages, size_t count) {
    for (size_t i = 0; i < count; i++)
        messages[i].moved = 0;
    ncclResult_t status = move_all(clique, channel, messages, count);
    return status ? clique_fail(clique, status) : SUCCESS;
}

ncclResult_t exchange_with_all(struct clique *clique, bool is_outgoing, void *records, size_t size) {
    struct message messages[MOST_RANKS];
    size_t count = 0;
    for (int peer = 0; peer < clique->size; peer++)
        if (peer != clique->rank)
            messages[count++] = (struct message){
                peer, is_outgoing, (char *)records + (is_outgoing ? 0 : peer * size), .envelope = {size}};
    return exchange(clique, SPLITS, messages, count);
}
