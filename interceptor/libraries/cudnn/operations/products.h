// Products of matrices, by cuBLAS's kernels or by rocBLAS.
#pragma once

#include "tensor.h"

// c = a b over the last two axes. A factor whose size is one along an earlier axis is repeated along it.
int multiply_tensors(struct job *job, struct tensor a, struct tensor b, struct tensor c);

// With its last two axes exchanged.
struct tensor turned_over(struct tensor tensor);
