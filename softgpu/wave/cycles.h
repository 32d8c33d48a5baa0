// A model of what a wave's instructions cost. The cycles rank two versions of a kernel, and are no time:
// the wave has its SIMD to itself, and there are no caches, bank conflicts or waits at barriers.
#pragma once

#include "wave.h"

// For how long an instruction keeps its unit busy, in a wave of the target's own size.
unsigned issue_cycles(const struct target *target, const struct instruction *in);

// What a wave has spent since `take_cycles`.
struct cycles {
    u64 issue;
    u64 stalls;       // waiting for loads of any kind
    u64 load_stalls;  // those of them that were for vector memory
    u64 load_latency; // what those would be if each load were waited for at once
};

void reset_timeline(struct wave *wave);

// The wave waits until at most `outstanding` operations of this kind remain.
void time_wait(struct wave *wave, enum counter counter, unsigned outstanding);

// After an instruction, whose `issue_cycles` these are.
struct cycles take_cycles(struct wave *wave, const struct instruction *in, unsigned cycles);
