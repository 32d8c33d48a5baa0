// Module variables. Each context has its own copy, except of managed ones, which the process shares.
#pragma once

#include "../context/context.h"
#include "library.h"

CUresult library_place_managed(struct library *library);
// Gives the context its copy, in a block that starts with the table of all the variables' addresses.
CUresult library_place_variables(struct library *library, struct context *context,
                                 struct placement *placement);
// Takes the variables out of the table of memory, and gives the block to free.
CUdeviceptr placement_withdraw(struct placement *placement, const struct library *library, bool managed);
