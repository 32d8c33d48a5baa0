// Hands transforms to hipFFT, if it is installed and can plan them for the card.
#pragma once

#include "fft.h"

struct hipfft_plan {
    void *handle;  // Null if hipFFT is not there, or cannot do this. It has a work area of its own.
    int number;    // A graph knows the plan by this, because it may outlive it.
    // rocFFT may overwrite any input, and cuFFT only that of a transform to real numbers. So it gets a copy.
    CUdeviceptr spare_input;
};

struct hipfft_plan hipfft_plan(const struct problem *problem);
void hipfft_destroy(struct hipfft_plan plan);
int hipfft_execute(struct hipfft_plan plan, const struct problem *problem, struct execution execution);
