// Convolutions in one to three dimensions, and their gradients.
#pragma once

#include "window.h"

int convolved_shape(struct window window, struct tensor x, struct tensor w, struct tensor *y);
int convolve(struct job *job, struct convolution convolution);
