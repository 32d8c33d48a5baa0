// Views of the matrices and scalars that products work on.
#pragma once

#include "../base/gpu.h"
#include "kernels/arguments.h"

enum { OP_N, OP_T, OP_C };

static inline bool is_operation(int operation) {
    return operation >= OP_N && operation <= OP_C;
}

static inline struct matrix dense(int type, const void *base, int64_t leading) {
    return (struct matrix){.base = (void *)base,
                           .row_step = 1,
                           .column_step = leading,
                           .below = ALL_DIAGONALS,
                           .above = ALL_DIAGONALS,
                           .type = type};
}

static inline struct matrix conjugated_if(bool condition, struct matrix matrix) {
    matrix.conjugate ^= condition && is_complex(matrix.type);
    return matrix;
}

static inline struct matrix operated(int operation, struct matrix matrix) {
    return operation == OP_N ? matrix : conjugated_if(operation == OP_C, transposed(matrix));
}

// Whether the same steps reach every element.
static inline bool is_plain(struct matrix matrix) {
    return matrix.below == ALL_DIAGONALS && matrix.above == ALL_DIAGONALS;
}
