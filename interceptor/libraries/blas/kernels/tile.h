// The square part of a product that one block computes.
#pragma once

#include "matrix.h"

INLINE int at_most(int64_t value, int limit) {
    return value < limit ? value : limit;
}

template <class T, int side>
struct Tile {
    int64_t first_row, first_column, k;
    bool scales_by_floats;  // Integer sums may.

    INLINE Tile(const product &p) : scales_by_floats(__is_same(T, i32) && p.alpha.type != R_32I) {
        unsigned row_tiles = (p.m + side - 1) / side;
        first_row = int64_t(BLOCK(x) % row_tiles) * side, first_column = int64_t(BLOCK(x) / row_tiles) * side;
        k = scales_by_floats || reads_operands<T>(p) ? p.k : 0;
    }

    // The sums come by columns in shared memory, so that one loop can write them in memory's order.
    template <bool structured>
    INLINE void finish_all(const product &p, int64_t batch, const T *sums, int pitch) const {
        unsigned thread = THREAD(x);
        int64_t row = first_row + thread % side;
        int columns = row < p.m ? at_most(p.n - first_column, side) : 0;
        __syncthreads();
        for (int j = thread / side; j < columns; j += unsigned(THREADS(x)) / side) {
            T sum = sums[j * pitch + thread % side];
            if (scales_by_floats)
                finish<f32, structured>(p, batch, row, first_column + j, convert<f32>(sum));
            else
                finish<T, structured>(p, batch, row, first_column + j, sum);
        }
        __syncthreads();
    }
};
