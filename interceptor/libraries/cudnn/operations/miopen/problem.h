// A convolution in the terms that MIOpen has.
#pragma once

#include "../window.h"

// In the order that MIOpen takes them: w and x, dy and w, or dy and x, and then the one that is written.
enum { FIRST_INPUT, SECOND_INPUT, RESULT, TENSORS };

// It has no gaps, so that two can be compared as bytes.
struct miopen_problem {
    int direction, type, layout, axes, groups;
    int sizes[TENSORS][2 + SPATIAL_AXES];
    int padding[SPATIAL_AXES], strides[SPATIAL_AXES], dilations[SPATIAL_AXES];
};

// False if MIOpen has no words for the convolution, whose shapes have been checked.
bool read_problem(const struct convolution *c, struct miopen_problem *problem, void *data[TENSORS]);
