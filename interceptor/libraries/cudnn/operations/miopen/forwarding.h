// Hands convolutions to MIOpen, if it is installed and has a good solver for the card.
#pragma once

#include "../window.h"

// CUDA_ERROR_NOT_SUPPORTED leaves the convolution to our kernels. MIOpen's workspace is taken in stream
// order, so the size that the program was told is always enough.
CUresult miopen_convolve(CUstream stream, const struct convolution *convolution);
