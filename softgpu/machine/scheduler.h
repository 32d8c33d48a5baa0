// One thread's share of a dispatch: which groups it takes on, and which wave runs next.
#pragma once

#include "wave/wave.h"

// Returns when no group is left to start and this thread's own have ended, or after a fault.
void work_on(struct dispatch *dispatch);

INLINE bool has_groups_left(const struct dispatch *dispatch) {
    return dispatch->groups_resumed < dispatch->first_groups ||
           dispatch->groups_started < dispatch->group_total;
}

// After a fault, once the thread that launched the kernel is the last to work on it.
void drop_parked_groups(struct dispatch *dispatch);
