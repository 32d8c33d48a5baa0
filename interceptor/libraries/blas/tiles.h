// Chooses the unit and the tile for a product.
#pragma once

#include "../base/gpu.h"
#include "kernels/tiling.h"

bool uses_matrix_units(CUstream stream, int type);
// The side of the tile. It does not depend on the card, so neither does the size of a workspace.
int best_tile(int type, int64_t m, int64_t n, int64_t batches);
