// The shapes of the products' kernels. Both the host's C and the kernels' C++ read this.
#pragma once

enum {
    WARP = 32,
    SMALL_TILE = 32,
    MEDIUM_TILE = 64,
    LARGE_TILE = 128,
    RUNS = 4,            // Of each row, in one step of a tiled product.
    VECTOR_RUN = 4,      // In elements, on the vector unit.
    WIDEST_ACCESS = 16,  // In bytes: a run on the matrix units, or in a product with a vector.
    PATCH_LINES = 4,     // The runs that a thread takes side by side, in a product with a vector.
};

#define VECTOR_THREADS(side) ((side) == SMALL_TILE ? 64 : 256)
#define MATRIX_THREADS(side) ((side) == SMALL_TILE ? WARP : 4 * WARP)
// The elements of this size that make whole steps of a product on either unit.
#define LINE_STEP(size) (RUNS * ((size) > 2 ? VECTOR_RUN : WIDEST_ACCESS / (size)))
