// Turns a transform into passes of our kernel, one axis after another.
#pragma once

#include "fft.h"

extern const struct transform_type {
    int code, in, out;
} transform_types[TRANSFORM_TYPES];

size_t work_bytes(const struct problem *problem);
// From the first element to the last.
size_t input_bytes(const struct problem *problem, bool in_place);
int execute(const struct problem *problem, struct execution execution);
