// The tiled product of f16, bf16 or 8-bit matrices on the matrix units.
#include "matrix_sums.h"
#include "tile.h"

template <class Stored, int side>
struct Loader {
    using Bits = unsigned _BitInt(8 * sizeof(Stored));
    static constexpr int threads = side * side / WARP, run_length = sizeof(Run) / sizeof(Stored);
    const Bits *start;
    int64_t row_step, column_step;
    int rows;
    bool reads_whole_runs;

    INLINE Loader(const matrix &operand, int64_t batch, int64_t first, int64_t all_rows)
        : row_step(operand.row_step),
          column_step(operand.column_step),
          rows(at_most(all_rows - first, side)) {
        View<f32, false> view(operand, batch);
        start = in_global_memory<Bits>(view.of.base) +
                view.index_of(operand.first_row + first, operand.first_column);
        reads_whole_runs =
            column_step == 1 && row_step % run_length == 0 && uintptr_t(start) % sizeof(Run) == 0;
    }

    INLINE void copy(Run *to, int64_t first_column, int columns) const {
        for (unsigned step = 0, work = THREAD(x); step < side * RUNS / threads; step++, work += threads) {
            int row = column_step == 1 ? work / RUNS : work % side,
                run = column_step == 1 ? work % RUNS : work / side;
            int count = row < rows ? columns - run * run_length : 0;
            const Bits *from = start + row * row_step + (first_column + run * run_length) * column_step;
            Run words = {};
            if (reads_whole_runs && count >= run_length) {
                words = *(const Run *)from;
            } else if (count > 0) {
                constexpr int per_word = run_length / 4;
#pragma unroll
                for (int i = 0; i < run_length; i++) {
                    words[i / per_word] |= (i < count ? unsigned(*from) : 0)
                                           << i % per_word * 8 * sizeof(Bits);
                    from += column_step;
                }
            }
            to[row * PITCH + run] = words;
        }
    }
};

template <class Stored, class T, int side>
INLINE void multiply(const product &p) {
    using Operand = Loader<Stored, side>;
    constexpr int depth = RUNS * Operand::run_length, sum_pitch = MatrixSums<Stored, T, side>::pitch;
    Tile<T, side> tile(p);
    SHARED_ARRAY(Run, a_tile, side * PITCH);
    SHARED_ARRAY(Run, b_tile, side * PITCH);
    SHARED_ARRAY(T, results, side * sum_pitch);

    for (int64_t batch = BLOCK(y); batch < p.batches; batch += BLOCKS(y)) {
        MatrixSums<Stored, T, side> sums;
        if (tile.k) {
            Operand a(p.a, batch, tile.first_row, p.m), b(transposed(p.b), batch, tile.first_column, p.n);
            for (int64_t done = 0; done < tile.k; done += depth) {
                a.copy(a_tile, done, at_most(tile.k - done, depth));
                b.copy(b_tile, done, at_most(tile.k - done, depth));
                sums.add(a_tile, b_tile);
            }
        }
        sums.write(results);
        tile.template finish_all<false>(p, batch, results, sum_pitch);
    }
}

#define TILED(Stored, T, side)                                                                               \
    KERNEL redwarp_mma_##side##_##Stored(const product p) {                                                  \
        multiply<Stored, T, side>(p);                                                                        \
    }
#define BOTH_TILES(Stored, T) TILED(Stored, T, 32) TILED(Stored, T, 64)
BOTH_TILES(f16, f32)
BOTH_TILES(bf16, f32)
BOTH_TILES(i8, i32)
