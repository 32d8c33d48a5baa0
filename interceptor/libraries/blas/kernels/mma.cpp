// The tiled product of f16, bf16 or 8-bit matrices on the matrix units.
#include "matrix_sums.h"
#include "tile.h"

#define TILED(Stored, T, side) PRODUCT_KERNEL(mma_##side##_##Stored, Loader, MatrixSums<Stored, T, side>)
#define EVERY_TILE(Stored, T) TILED(Stored, T, 32) TILED(Stored, T, 64) TILED(Stored, T, 128)
EVERY_TILE(f16, f32)
EVERY_TILE(bf16, f32)
EVERY_TILE(i8, i32)
