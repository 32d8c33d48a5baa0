// Seeded mode's memory: as unhelpful as the hardware is allowed to be, so that a missing fence shows.
#pragma once

#include "wave/wave.h"

void reset_weak_memory(struct wave *wave);

// Each of these stands for one lane's access to LDS or global memory.
void weak_store(struct wave *wave, bool in_lds, u8 *at, const void *bytes, unsigned size);
void before_reading(struct wave *wave, bool in_lds, const u8 *at, unsigned size);

// Makes held stores visible, except those of the last `outstanding` instructions.
void release_stores(struct wave *wave, bool in_lds, unsigned outstanding);

// Counts an instruction that `release_stores` may leave outstanding.
void count_access(struct wave *wave, bool in_lds);

// After each slice: no store is held for ever. Returns whether any is still held.
bool let_time_pass(struct wave *wave);
