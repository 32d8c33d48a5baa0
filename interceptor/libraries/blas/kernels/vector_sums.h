// The sums of one tile of a product, on the vector unit.
#pragma once

#include "sums.h"

// A thread holds squares of 4 by 4 sums: one, or one in each quarter of a large tile.
// A factor's tile in shared memory is a line of `pitch` for each depth.
template <class Stored, class T, int side>
struct VectorSums : Tiling<Stored, T, side, VECTOR_THREADS(side), VECTOR_RUN> {
    using Shape = VectorSums::Tiling;
    using Values = Shape::Values;
    using Shape::depth, Shape::pitch, Shape::turns;
    static constexpr int PART = VECTOR_RUN, squares = side == LARGE_TILE ? 2 : 1, spacing = side / squares;
    static constexpr int tile_bytes = depth * pitch * sizeof(T);
    struct alignas(16) Part {
        T values[PART];
    };
    Part sums[squares * PART][squares];
    unsigned own_row = unsigned(THREAD(x)) % (spacing / PART) * PART;
    unsigned own_column = unsigned(THREAD(x)) / (spacing / PART) * PART;

    // An initialiser would be a loop, which keeps the sums out of registers.
    INLINE VectorSums() {
        __builtin_memset(sums, 0, sizeof sums);
    }

    static INLINE void put_along_depth(char *tile, int row, int first_depth, Values values) {
#pragma unroll
        for (int i = 0; i < PART; i++)
            ((T *)tile + first_depth * pitch + row)[i * pitch] = convert<T>(values[i]);
    }

    // Each of the runs is at the next depth.
    static INLINE void put_along_rows(char *tile, int first_row, int first_depth, const Values *runs) {
#pragma unroll
        for (int turn = 0; turn < turns; turn++) {
            Part part;
#pragma unroll
            for (int i = 0; i < PART; i++)
                part.values[i] = convert<T>(runs[turn][i]);
            *(Part *)((T *)tile + first_depth * pitch + first_row + turn * pitch) = part;
        }
    }

    INLINE void add(const char *a_tile, const char *b_tile) {
        const T *a = (const T *)a_tile + own_row, *b = (const T *)b_tile + own_column;
#pragma unroll(is_complex<T> ? 1 : 4)
        for (int d = 0; d < depth; d++) {
#pragma unroll
            for (int square = 0; square < squares * squares; square++) {
                int down = square % squares, across = square / squares;
                Part x = *(Part *)&a[d * pitch + down * spacing],
                     y = *(Part *)&b[d * pitch + across * spacing];
#pragma unroll
                for (int e = 0; e < PART * PART; e++) {
                    T &sum = sums[across * PART + e / PART][down].values[e % PART];
                    sum = multiply_add(x.values[e % PART], y.values[e / PART], sum);
                }
            }
        }
    }

    INLINE void write(T *slab, unsigned first_column) const {
        T *own = slab + own_column % SLAB * pitch + own_row;
#pragma unroll
        for (int across = 0; across < squares; across++)
            if (own_column + across * spacing - first_column < SLAB)
#pragma unroll
                for (int e = 0; e < PART * squares; e++)
                    *(Part *)&own[e % PART * pitch + e / PART * spacing] =
                        sums[across * PART + e % PART][e / PART];
    }
};
