// The argument of the kernels in factorisations.cpp, for the host's C and the kernels' C++.
#pragma once

#include "../../blas/kernels/arguments.h"

enum { LANES = 32 };  // A block's width. Its rows of threads share the columns of one matrix.

// Each kernel says which of these it uses. A pointer that is null, or a matrix without a base, is left out.
struct factorisation {
    struct matrix a, b, tau;
    int *pivots, *infos;
    int m, n, right_sides, batches;
    bool backwards;
};
