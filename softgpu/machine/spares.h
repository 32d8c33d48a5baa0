// Waves and groups that have ended, kept for the next ones. One thread may end what another began, so a
// thread has its own only while it works on a launch.
#pragma once

#include "wave/wave.h"

struct wave *take_wave(struct worker *worker);
struct group *take_group(struct worker *worker);

// The group goes with its waves.
void keep_spare(struct worker *worker, struct group *group);

void share_spares(struct worker *worker);
