// The tiled product of two matrices on the vector unit.
#include "tile.h"
#include "vector_sums.h"

#define TILED(Stored, T, side) PRODUCT_KERNEL(gemm_##side##_##Stored, Loader, VectorSums<Stored, T, side>)
#define EVERY_TILE(Stored, T) TILED(Stored, T, 32) TILED(Stored, T, 64) TILED(Stored, T, 128)
EVERY_TILE(f16, f32)
EVERY_TILE(bf16, f32)
EVERY_TILE(f32, f32)
TILED(i8, i32, 32)
TILED(f64, f64, 32)
TILED(f64, f64, 64)
TILED(c32, c32, 32)
TILED(c64, c64, 32)

#define STRUCTURED(T) PRODUCT_KERNEL(structured_gemm_##T, StructuredLoader, VectorSums<T, T, 32>)
FOR_EACH_TYPE(STRUCTURED)
