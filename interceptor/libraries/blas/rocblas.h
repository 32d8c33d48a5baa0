// Hands products of matrices to rocBLAS, if it is installed and has kernels for the card.
#pragma once

#include "operands.h"

// Leaves out the bias and the activation. CUDA_ERROR_NOT_SUPPORTED leaves the product to our kernels.
CUresult rocblas_multiply(CUstream stream, const struct product *product);
bool rocblas_takes(CUstream stream, const struct product *product);
