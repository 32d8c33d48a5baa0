// Hands products with a matrix in CSR to rocSPARSE, if it is installed and has kernels for the card.
#pragma once

#include "../descriptors.h"

// CUDA_ERROR_NOT_SUPPORTED leaves the product to our kernels.
CUresult rocsparse_multiply(CUstream stream, const struct product *product);
