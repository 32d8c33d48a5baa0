// Hands products with a bias or an activation to hipBLASLt, which applies those in the product's own kernel.
#pragma once

#include "../blas/operands.h"

// CUDA_ERROR_NOT_SUPPORTED leaves the product to others. The workspace is the program's, and may be null.
CUresult hipblaslt_multiply(CUstream stream, const struct product *product, int epilogue, void *workspace,
                            size_t workspace_bytes);
