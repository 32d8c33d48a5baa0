// Filling rows of memory with a value of one, two or four bytes.
#pragma once

#include "../stream/operation.h"

extern const struct operation_kind fill_kind;
