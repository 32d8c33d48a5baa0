// Decoded machine code, kept for as long as the memory that it came from stays the same.
#pragma once

#include <stdatomic.h>

#include "isa/instruction.h"

// Instructions that run one after the other. Only the last one may branch, wait or change a mode.
struct block {
    u64 address, end;
    unsigned wave_size;
    unsigned vgprs, agprs;  // one more than the highest register named, of each kind
    unsigned count;
    u8 touched;  // memory, and LDS in one way only
    // For the kernel that starts here.
    atomic_bool has_named_race[2];  // in global memory, and in LDS
    _Atomic u64 launches;
    _Atomic(struct block *) successors[2];  // the last ones seen: falling through, and branching
    struct instruction instructions[];
};

struct code_cache;

// A cache starts with one reference, and goes with its last.
struct code_cache *new_code_cache(const struct target *target);
struct code_cache *retain_code_cache(struct code_cache *cache);
void release_code_cache(struct code_cache *cache);

// Code that cannot be read or decoded becomes an instruction that faults.
struct block *find_block(struct code_cache *cache, u64 address, unsigned wave_size);
