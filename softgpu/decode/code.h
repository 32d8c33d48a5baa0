// Decoded machine code, kept for as long as the memory that it came from stays the same.
#pragma once

#include "wave/block.h"

struct code_cache;

// A cache starts with one reference, and goes with its last.
struct code_cache *new_code_cache(const struct target *target);
struct code_cache *retain_code_cache(struct code_cache *cache);
void release_code_cache(struct code_cache *cache);

// Code that cannot be read or decoded becomes an instruction that faults.
struct block *find_block(struct code_cache *cache, u64 address, unsigned wave_size);
