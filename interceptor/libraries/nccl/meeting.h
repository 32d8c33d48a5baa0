// The shared memory in which the ranks of a communicator meet, and the unique id that leads to it.
//
// It is a file without a name, which only its owner may open. The process that made the id offers it under
// /proc until all have arrived, and the kernel frees it with the last rank, however that ends.
#pragma once

#include <stdatomic.h>

#include "nccl.h"

// A thread holds this for as long as it stands for someone. The kernel releases it if the process dies, and a
// forked child does not inherit it.
typedef pthread_mutex_t sign_of_life;

// What decides whether the ranks can use RCCL.
struct seat {
    bool has_rccl;
    char card[16];  // Its address on the PCI bus.
};

struct member {
    alignas(64) sign_of_life life;
    atomic_bool is_taken, has_arrived, has_failed;
    atomic_uint doorbell;  // Rung when one of its rings has moved.
    int process;
    CUcontext context;
    struct seat seat;
};

// Each outcome after COMPLETE is a reason to give up.
enum outcome { GATHERING, COMPLETE, WITHDRAWN, SIZES_DIFFER, RANK_TAKEN, DEVICE_TAKEN, RANK_LOST, OVERDUE };

struct meeting {
    sign_of_life host;
    atomic_uint is_hosted, outcome;
    atomic_int size, arrived;
    struct member members[MOST_RANKS];
    alignas(4096) char rings[];
};

ncclResult_t meeting_create(ncclUniqueId *id);
ncclResult_t meeting_check_id(const ncclUniqueId *id);
// The id has been checked. The caller closes the file.
ncclResult_t meeting_open(const ncclUniqueId *id, int *file);
// Null if it cannot be mapped.
struct meeting *meeting_map(int file, size_t bytes);
// The first outcome stands.
void meeting_conclude(struct meeting *meeting, enum outcome outcome);
// For an id that will not be used. It is silent if the meeting is over.
void meeting_withdraw(const ncclUniqueId *id);

bool is_alive(sign_of_life *life);

// Waits a short while for a shared word to change, so that the caller can look for signs of life in between.
void doze(atomic_uint *word, unsigned value);
void wake_all(atomic_uint *word);
