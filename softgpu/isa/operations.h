// The catalogue of operations, which decoders search by name.
#pragma once

#include "instruction.h"

// The table ends with a null name. Add them all before any decoding.
void add_operations(const struct operation *table);

const struct operation *find_operation(const char *name);
