// The sums of one tile of a product, on the vector unit. Each thread holds 4 by 4 of them.
#pragma once

#include "../../base/kernels/numbers.h"

constexpr int DEPTH = 16, PART = 4;

template <class T, int side>
struct VectorSums {
    static constexpr int threads = side * side / (PART * PART), pitch = side + PART;
    struct alignas(16) Part {
        T values[PART];
    };
    Part sums[PART] = {};
    int own_row = unsigned(THREAD(x)) % (side / PART) * PART;
    int own_column = unsigned(THREAD(x)) / (side / PART) * PART;

    // Each tile is DEPTH lines of `pitch` in shared memory, which the block has just written.
    INLINE void add(const T *a_tile, const T *b_tile) {
        __syncthreads();
#pragma unroll(is_complex<T> ? 1 : 4)
        for (int d = 0; d < DEPTH; d++) {
            Part x = *(Part *)&a_tile[d * pitch + own_row];
            Part y = *(Part *)&b_tile[d * pitch + own_column];
#pragma unroll
            for (int e = 0; e < PART * PART; e++) {
                T &sum = sums[e / PART].values[e % PART];
                sum = multiply_add(x.values[e % PART], y.values[e / PART], sum);
            }
        }
        __syncthreads();
    }

    // By columns of `pitch`.
    INLINE void write(T *results) const {
#pragma unroll
        for (int j = 0; j < PART; j++)
            *(Part *)&results[(own_column + j) * pitch + own_row] = sums[j];
    }
};
