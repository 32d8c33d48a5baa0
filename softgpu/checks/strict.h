// Strict mode's check that code waits wherever the hardware needs it to.
#pragma once

#include "wave/wave.h"

void reset_scoreboard(struct wave *wave);

// Before an instruction: faults if it touches a register whose value may not have arrived.
void check_hazards(struct wave *wave, const struct instruction *in);

// After it: records the results that are still on their way.
void note_results(struct wave *wave, const struct instruction *in);

// An instruction without lanes has taken a place among the loads.
void note_load(struct wave *wave);

// The wave has waited until at most `outstanding` operations of this kind remain.
void note_wait(struct wave *wave, enum counter counter, unsigned outstanding);
void note_wait_for_alu(struct wave *wave);
