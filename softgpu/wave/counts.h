// What kernels have executed, for benchmarks. Only the `count` switch gathers it.
#pragma once

#include "wave.h"

void count_launch(const struct dispatch *dispatch);

// During an instruction: `lanes` each touch `size` bytes of global memory.
void count_lines(const u64 *addresses, u32 lanes, u32 size);

// After it.
void count_instruction(struct wave *wave, const struct instruction *in);

// Writes a line "NAME NUMBER" for each count, and returns the length of them all. Only if that is less than
// `capacity` is the text whole, and only then do the counts start again from zero.
EXPORT size_t redwarp_softgpu_counts(char *text, size_t capacity);
