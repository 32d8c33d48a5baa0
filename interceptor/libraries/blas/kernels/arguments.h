// What the libraries pass to their linear algebra kernels. Both the host's C and the kernels' C++ read this.
#pragma once

#include "../../base/scalar.h"

enum { BLOCK_THREADS = 256 };

enum symmetry { UNSYMMETRIC, SYMMETRIC, HERMITIAN };
enum packing { UNPACKED, PACKED_UPPER, PACKED_LOWER };

#define ALL_DIAGONALS ((int64_t)1 << 62)

// A view of a batch of matrices, in any of BLAS's storage schemes. A vector is a matrix of one column.
struct matrix {
    void *base;
    int64_t offset, row_step, column_step, batch_step;  // In elements.
    int64_t first_row, first_column;                    // Where the view starts in the stored matrix.
    int64_t below, above;  // How many diagonals are stored. The rest are mirrored, or else zero.
    int64_t order;         // Of a packed matrix.
    int type, symmetry, packing;
    bool conjugate, unit_diagonal;
    bool is_pointer_array;  // `base` leads to a pointer for each matrix of the batch.
};

enum activation { NO_ACTIVATION, RELU, GELU, GELU_GRADIENT };

// d = activation(alpha a b + beta c + bias), where d is m by n. Only what d stores is computed.
struct product {
    struct matrix a, b, c, d;
    struct matrix bias, before_activation;  // Optional. A gradient reads the second.
    struct scalar alpha, beta;
    int64_t m, n, k, batches;
    int activation;
    bool zero_multiplies;  // An alpha of zero usually means that a and b are not read.
};

// Replaces b by the solution of a x = alpha b, where a is triangular and b is m by n.
struct solution {
    struct matrix a, b;
    struct scalar alpha;
    int64_t m, n, batches;
};

enum rotation_kind { SWAP, GIVENS, MODIFIED_GIVENS };

struct rotation {
    struct matrix x, y;
    struct scalar parameters[5];  // The cosine and sine, or else rotm's flag and matrix.
    int64_t n;
    int kind;
};

enum reduction_kind { DOT, NORM, ABSOLUTE_SUM, LARGEST, SMALLEST };

// What one block has found.
struct partial {
    double sums[3];
    int64_t index;
};

// One launch reads the vectors, or else the partial results of an earlier one.
struct reduction {
    struct matrix x, y;
    const struct partial *earlier;
    struct partial *partials;  // Null when there is one block, which then writes the result.
    void *result;
    int64_t n;
    int kind, result_type;
};

static inline struct matrix transposed(struct matrix matrix) {
    struct matrix result = matrix;
    result.row_step = matrix.column_step, result.column_step = matrix.row_step;
    result.first_row = matrix.first_column, result.first_column = matrix.first_row;
    result.below = matrix.above, result.above = matrix.below;
    return result;
}
