// Decoded code, as a wave runs it.
#pragma once

#include <stdatomic.h>

#include "isa/instruction.h"

// Instructions that run one after the other. Only the last one may branch, wait or change a mode.
struct block {
    u64 address, end;
    unsigned wave_size;
    unsigned vgprs, agprs; // one more than the highest register named, of each kind
    unsigned count;
    u8 touched; // memory, and LDS in one way only
    // For the kernel that starts here.
    atomic_bool has_named_race[2]; // in global memory, and in LDS
    _Atomic u64 launches;
    _Atomic(struct block *) successors[2]; // the last ones seen: falling through, and branching
    struct instruction instructions[];
};
