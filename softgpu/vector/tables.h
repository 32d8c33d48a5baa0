// The vector unit's operations, which are compiled once for each width of host vector.
#pragma once

#include "isa/operations.h"

// Each list of tables ends with null.
extern const struct operation *const vector_operations_128[], *const vector_operations_256[],
                                                                  *const vector_operations_512[];
