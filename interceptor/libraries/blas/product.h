// The products that cuBLAS and cuBLASLt share.
#pragma once

#include "plain_product.h"
#include "status.h"

enum { COMPUTE_16F = 64, COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32I = 72 };

// Folds a cublasComputeType_t, or the cudaDataType that CUDA 10 took for it, into one of these four.
// The others only allow less precision, or forbid what we never do.
int basic_compute_type(int compute_type);
// Finds the type of alpha and beta, if cublasGemmEx has this combination.
int gemm_scale_type(int compute_type, int a_type, int b_type, int c_type, int *scale_type);

// Takes a(i, j) b(i, j) for the product, or a(i, j) alone without a b.
int multiply_entries(CUstream stream, struct product product);
// Sums each row of `matrices`, which are m by k, into the one column of `sums`.
int sum_rows(CUstream stream, struct matrix matrices, struct matrix sums, int64_t m, int64_t k,
             int64_t batches);
int launch_solve(CUstream stream, struct solution solution);
