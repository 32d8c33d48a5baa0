// Starting and ending groups.
#pragma once

#include "wave/wave.h"

struct group *start_group(struct worker *worker, struct dispatch *dispatch, u64 number);
void retire_group(struct worker *worker, struct group *group);
