// The interpreter's loop.
#pragma once

#include "wave/wave.h"

// Runs a wave until it stops, seems to be waiting for another, or has done about `steps` instructions.
void run_wave(struct wave *wave, unsigned steps);
