// Where a seed starts each engine's sequence, and the jumps along it.
#pragma once

#include "curand.h"
#include "kernels/engines.h"

// The state of the first subsequence after it has had `turns` turns.
union state sequence_at(enum engine engine, uint64_t seed, uint64_t turns);

// The jumps over 1, 2, 4 and more subsequences. They last as long as the process.
const union state *subsequence_jumps(enum engine engine);
// The size of those that reach all of an engine's subsequences.
size_t subsequence_jump_bytes(enum engine engine);
