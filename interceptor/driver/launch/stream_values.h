// Waiting for a value in memory and writing one, in a stream's order. HIP's own calls for this need special
// memory on older releases, so a small kernel does it, which is translated like any other.
#pragma once

#include "../stream/operation.h"

extern const struct operation_kind value_operations_kind;
