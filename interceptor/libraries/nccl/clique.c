#include "clique.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// Nothing tells a rank that is late from one that will never come.
enum { PATIENCE_SECONDS = 30 * 60 };
enum { LARGEST_RING = 1 << 20, LARGEST_CHANNEL = 64 << 20 };

size_t clique_ring_bytes(const struct clique *clique) {
    return align_up(MIN(LARGEST_RING, LARGEST_CHANNEL / (clique->size * clique->size)), alignof(struct ring));
}

static size_t ring_offset(const struct clique *clique, enum channel channel, int from, int to) {
    size_t index = (channel * clique->size + from) * clique->size + to;
    return index * (sizeof(struct ring) + clique_ring_bytes(clique));
}

struct ring *clique_ring(const struct clique *clique, enum channel channel, int from, int to) {
    return (struct ring *)(clique->meeting->rings + ring_offset(clique, channel, from, to));
}

// Only the pages of the rings that are used take memory.
static size_t shared_bytes(const struct clique *clique) {
    return sizeof(struct meeting) + ring_offset(clique, CHANNELS, 0, 0);
}

bool clique_has_lost(const struct clique *clique, int rank) {
    struct member *member = &clique->meeting->members[rank];
    return member->has_arrived && (member->has_failed || !is_alive(&member->life));
}

void clique_wake(const struct clique *clique, int rank) {
    atomic_uint *doorbell = &clique->meeting->members[rank].doorbell;
    ++*doorbell;
    wake_all(doorbell);
}

ncclResult_t clique_fail(struct clique *clique, ncclResult_t error) {
    atomic_compare_exchange_strong(&clique->error, &(ncclResult_t){SUCCESS}, error);
    struct meeting *meeting = clique->meeting;
    if (meeting && meeting->outcome == COMPLETE && clique->shows_life) {
        meeting->members[clique->rank].has_failed = true;
        for (int rank = 0; rank < clique->size; rank++)
            clique_wake(clique, rank);
    }
    return error;
}

// Two ranks in one context could be given one stream, in which each would wait for the other.
static bool is_a_context_shared(const struct clique *clique) {
    const struct member *members = clique->meeting->members;
    for (int i = 0; i < clique->size; i++)
        for (int j = 0; j < i; j++)
            if (members[i].process == members[j].process && members[i].context == members[j].context)
                return true;
    return false;
}

static enum outcome arrive(struct clique *clique, int file, CUcontext context) {
    struct meeting *meeting = clique->meeting;
    struct member *self = &meeting->members[clique->rank];
    int agreed = 0;
    if (!atomic_compare_exchange_strong(&meeting->size, &agreed, clique->size) && agreed != clique->size)
        return SIZES_DIFFER;
    if (atomic_exchange(&self->is_taken, true))
        return RANK_TAKEN;
    if (ftruncate(file, shared_bytes(clique)))
        return RANK_LOST;
    self->process = getpid();
    self->context = context;
    self->seat = clique->seat;
    pthread_mutex_lock(&self->life);
    clique->shows_life = self->has_arrived = true;
    if (++meeting->arrived < clique->size)
        return GATHERING;
    return is_a_context_shared(clique) ? DEVICE_TAKEN : COMPLETE;
}

static time_t seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static bool is_anyone_lost(const struct clique *clique) {
    for (int rank = 0; rank < clique->size; rank++)
        if (clique_has_lost(clique, rank))
            return true;
    return clique->error || !is_alive(&clique->meeting->host);
}

static ncclResult_t explain(enum outcome outcome) {
    static const struct {
        ncclResult_t status;
        const char *reason;
    } failures[] = {
        [WITHDRAWN] = {REMOTE_ERROR, "its unique id was given up"},
        [SIZES_DIFFER] = {INVALID_USAGE, "it expects every rank to give the same number of ranks"},
        [RANK_TAKEN] = {INVALID_USAGE, "it expects each rank to join once"},
        [DEVICE_TAKEN] = {INVALID_USAGE, "it expects the ranks of one process to have different devices"},
        [RANK_LOST] = {REMOTE_ERROR, "a rank, or the process that made the unique id, has failed or ended"},
        [OVERDUE] = {TIMED_OUT, "a rank has not come in 30 minutes. All must be on this machine"},
    };
    return complain(failures[outcome].status, "NCCL cannot make a communicator: %s",
                    failures[outcome].reason);
}

ncclResult_t clique_join(struct clique *clique, const ncclUniqueId *id, CUcontext context) {
    int file;
    TRY(meeting_open(id, &file));
    struct meeting *meeting = clique->meeting = meeting_map(file, shared_bytes(clique));
    if (!meeting) {
        complain(SYSTEM_ERROR, "NCCL cannot map its shared memory: %s", strerror(errno));
        close(file);
        meeting_withdraw(id);
        return SYSTEM_ERROR;
    }
    enum outcome seen = arrive(clique, file, context);
    close(file);
    for (time_t deadline = seconds_now() + PATIENCE_SECONDS; !seen && meeting->outcome == GATHERING;) {
        doze(&meeting->outcome, GATHERING);
        seen = is_anyone_lost(clique) ? RANK_LOST : seconds_now() > deadline ? OVERDUE : GATHERING;
    }
    if (seen)
        meeting_conclude(meeting, seen);
    if (clique->error)
        return clique->error;
    // A rank too many may come after the others have all met.
    enum outcome outcome = clique->shows_life ? meeting->outcome : seen;
    return outcome == COMPLETE ? SUCCESS : explain(outcome);
}

void clique_leave(struct clique *clique) {
    if (clique->shows_life)
        pthread_mutex_unlock(&clique->meeting->members[clique->rank].life);
}

void clique_unmap(struct clique *clique) {
    if (clique->meeting)
        munmap(clique->meeting, shared_bytes(clique));
}
