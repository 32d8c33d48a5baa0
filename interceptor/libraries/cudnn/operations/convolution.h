// Convolutions in one to three dimensions, and their gradients.
#pragma once

#include "window.h"

enum direction { FORWARD, TO_DATA, TO_FILTER };

// The direction says which tensor is written: y, x or w. There are as many groups as w's channels go into
// x's.
struct convolution {
    enum direction direction;
    struct tensor x, w, y;
    struct window window;  // Its sizes are w's.
    bool flips;            // A true convolution, and not a cross-correlation.
};

int convolved_shape(struct window window, struct tensor x, struct tensor w, struct tensor *y);
int convolve(struct job *job, struct convolution convolution);
