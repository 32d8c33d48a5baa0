// Hands products of matrices to rocBLAS, if it is installed and has kernels for the card.
#pragma once

#include "operands.h"

// Leaves out the bias and the activation. CUDA_ERROR_NOT_SUPPORTED leaves the product to our kernels.
CUresult rocblas_multiply(CUstream stream, const struct product *product);
bool rocblas_takes(CUstream stream, const struct product *product);

// A batch of matrices, with rocBLAS's numbers for the operation and the type.
struct blas_operand {
    const void *base;
    int operation, type, leading;
    int64_t stride;
};

// False if BLAS has no words for this view.
bool read_blas_operand(struct matrix matrix, int64_t rows, int64_t columns, bool has_pointer_arrays,
                       struct blas_operand *operand);
