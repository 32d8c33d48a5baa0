#include "tiles.h"

#include "../base/rocm.h"

#define TARGET_THAT_FLUSHES "gfx90a"
enum { USUAL_MULTIPROCESSORS = 48 };

bool uses_matrix_units(CUstream stream, int type) {
    static const char *const targets[] = {
#include "matrix_targets.def"
    };
    struct native_device device;
    if (facts_of(type).size > 2 || !rocm_describe(stream, &device))
        return false;
    // Its unit takes subnormal halves for zeros, and small gradients are such.
    if (type == R_16F && !strcmp(device.target, TARGET_THAT_FLUSHES))
        return false;
    for (size_t i = 0; i < COUNT(targets); i++)
        if (!strcmp(device.target, targets[i]))
            return true;
    return false;
}

// The card works in rounds of blocks. Reading its factors costs a block about as much as 64 more columns.
static double cost_of(int side, int64_t m, int64_t n, int64_t batches) {
    double blocks = (double)divide_up(m, side) * divide_up(n, side) * batches;
    return (double)divide_up(MIN(blocks, INT32_MAX), USUAL_MULTIPROCESSORS) * side * (side + 64);
}

int best_tile(int type, int64_t m, int64_t n, int64_t batches) {
    if (MIN(m, n) <= SMALL_TILE)
        return SMALL_TILE;
    // The sums of a large tile of doubles would leave no registers for its factors.
    bool is_large = type != R_64F && cost_of(LARGE_TILE, m, n, batches) < cost_of(MEDIUM_TILE, m, n, batches);
    return is_large ? LARGE_TILE : MEDIUM_TILE;
}
