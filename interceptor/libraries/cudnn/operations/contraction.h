// Chooses the kernel for a product whose first factor is gathered from an image, and its order of work.
#pragma once

#include "tensor.h"

// One index of the rows or of the depths. `other_step` is the result's for a row, and b's for a depth.
struct span {
    int64_t size, a_step, other_step, move;
};

// A row's index and a depth's, which both move one coordinate. Outside its extent, the image is zero.
struct coordinate {
    struct span row, depth;
    int64_t start, extent;
};

struct gathered_product {
    struct tensor a, b, result;  // Only their data, types and factors count.
    int64_t a_offset, b_offset, result_offset;
    struct coordinate coordinates[DIGITS];
    struct {
        int64_t size, a_step, b_step, result_step;
    } columns, groups;
};

int contract(struct job *job, struct gathered_product product);
// Replaces a factor by a copy for the fastest kernels, unless it suits them already. In the copy, the axis is
// the innermost, and zeros fill it up to whole steps.
int pack_lines(struct job *job, struct tensor *tensor, int axis);
