// One rank's view of all the ranks of a communicator.
#pragma once

#include "meeting.h"

// Each has rings of its own, so that messages of one kind never stand behind those of another.
enum channel { COLLECTIVES, POINT_TO_POINT, SPLITS, CHANNELS };

// Bytes on their way from one rank to another.
struct ring {
    alignas(64) _Atomic uint64_t written;
    alignas(64) _Atomic uint64_t read;
    alignas(64) char bytes[];
};

struct clique {
    int size, rank;
    struct seat seat;                 // For the others to see.
    struct meeting *_Atomic meeting;  // Once it is mapped.
    atomic_bool shows_life;
    _Atomic ncclResult_t error;  // The first, which ends all its work.
};

// Waits for all ranks. The thread that calls it stands for this rank until it calls clique_leave.
ncclResult_t clique_join(struct clique *clique, const ncclUniqueId *id, CUcontext context);
void clique_leave(struct clique *clique);
void clique_unmap(struct clique *clique);

// Ends this rank's waits, and those of the ranks that wait for it. Returns the error.
ncclResult_t clique_fail(struct clique *clique, ncclResult_t error);
// Whether a rank that has arrived will take no more part.
bool clique_has_lost(const struct clique *clique, int rank);
void clique_wake(const struct clique *clique, int rank);

size_t clique_ring_bytes(const struct clique *clique);
struct ring *clique_ring(const struct clique *clique, enum channel channel, int from, int to);
