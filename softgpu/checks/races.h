// Names the races that the schedule hides, as a card's does. It would rather miss one than blame sound code.
#pragma once

#include "wave/wave.h"

// Around a launch, and around each of its groups. Only a group that `is_watched` calls the rest.
void start_watching(struct dispatch *dispatch);
void stop_watching(struct dispatch *dispatch);
void watch_group(struct group *group);
void unwatch_group(struct group *group);

// Before a memory instruction. False if its lanes need not be noted.
bool wants_lanes(struct wave *wave, const struct instruction *in);

// Each of these stands for one lane's access to LDS or global memory, and comes before it.
void note_read(struct wave *wave, const struct instruction *in, bool in_lds, const u8 *at, unsigned size);
void note_write(struct wave *wave, const struct instruction *in, bool in_lds, const u8 *at, const void *bytes,
                unsigned size);
void note_update(struct wave *wave, const struct instruction *in, bool in_lds, const u8 *at, unsigned size);

// The wave may have learned how far other groups have come.
void note_acquire(struct wave *wave);

void note_barrier(struct group *group);
