// The two sources of NVML's answers: the helper program and sysfs. Neither opens a GPU in this process.
#pragma once

#include "card.h"

// Runs the helper program. False if it finds no GPU, in which case the driver has said why.
bool run_survey(struct survey *survey, bool with_memory);
// Reads a number from one of amdgpu's files for the card. The name may hold a wildcard.
bool read_sysfs(const struct card *card, const char *name, unsigned long long *value);
