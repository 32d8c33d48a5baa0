// From machine code to an instruction that can be run.
#pragma once

#include "isa/instruction.h"

#define MAX_INSTRUCTION_WORDS 3

// Fills a zeroed instruction from `words`. False when they are no instruction that the interpreter knows.
bool decode(const struct target *target, const u32 words[MAX_INSTRUCTION_WORDS], unsigned wave_size,
            struct instruction *in);
