// Asks the daemon what a library holds.
#pragma once

#include "kernel.h"

CUresult library_index(struct library *library);
void library_free_index(struct library *library);

// These index the library if need be.
CUresult library_find_kernel(struct library *library, const char *name, struct kernel **kernel);
CUresult library_find_variable(struct library *library, const char *name, uint32_t *index);
