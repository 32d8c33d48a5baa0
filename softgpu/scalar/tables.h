// The scalar unit's operations.
#pragma once

#include "isa/operations.h"

extern const struct operation scalar_operations[], control_operations[], scalar_memory_operations[];
