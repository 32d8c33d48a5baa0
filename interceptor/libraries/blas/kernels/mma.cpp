// The tiled product of f16, bf16 or 8-bit matrices on the matrix units. Each warp computes 32 by 32 elements.
#include "tile.h"

// Sixteen bytes of a row, which is what a lane gives to ldmatrix.
using Run = unsigned __attribute__((ext_vector_type(4)));
// A row of a tile has four, and a fifth spreads the rows over the banks.
constexpr int RUNS = 4, PITCH = RUNS + 1, WARP = 32;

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

INLINE Run load_fragments(const Run *run) {
    unsigned address = uintptr_t((__attribute__((address_space(3))) const void *)run), words[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
    return {words[0], words[1], words[2], words[3]};
}

// 16 by 8 sums, over two runs of each factor.
template <class Stored, class T>
INLINE void multiply_fragments(T *sums, Run a, unsigned b0, unsigned b1) {
#define MMA(shape, types, constraint)                                                                        \
    asm volatile("mma.sync.aligned." shape ".row.col." types                                                 \
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                          \
                 : constraint(sums[0]), constraint(sums[1]), constraint(sums[2]), constraint(sums[3])        \
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))
    if constexpr (__is_same(Stored, f16))
        MMA("m16n8k16", "f32.f16.f16.f32", "+f");
    else if constexpr (__is_same(Stored, bf16))
        MMA("m16n8k16", "f32.bf16.bf16.f32", "+f");
    else
        MMA("m16n8k32", "s32.s8.s8.s32", "+r");
}

template <class Stored, class T, int side>
INLINE void multiply(const product &p) {
    using Operand = Loader<Stored, side>;
    constexpr int depth = RUNS * Operand::run_length, sum_pitch = side + 4;
    Tile<T, side> tile(p);
    SHARED_ARRAY(Run, a_tile, side * PITCH);
    SHARED_ARRAY(Run, b_tile, side * PITCH);
    SHARED_ARRAY(T, results, side * sum_pitch);
    unsigned lane = THREAD(x) % WARP, warp = unsigned(THREAD(x)) / WARP;
    unsigned first_row = warp % (side / WARP) * WARP, first_column = warp / (side / WARP) * WARP;
    const Run *a_runs = a_tile + (first_row + lane % 16) * PITCH + lane / 16;
    const Run *b_runs = b_tile + (first_column + lane % 8 + lane / 16 * 8) * PITCH + lane / 8 % 2;

    for (int64_t batch = BLOCK(y); batch < p.batches; batch += BLOCKS(y)) {
        T sums[2][4][4] = {};
        if (tile.k) {
            Operand a(p.a, batch, tile.first_row, p.m), b(transposed(p.b), batch, tile.first_column, p.n);
            for (int64_t done = 0; done < tile.k; done += depth) {
                a.copy(a_tile, done, at_most(tile.k - done, depth));
                b.copy(b_tile, done, at_most(tile.k - done, depth));
                __syncthreads();
#pragma unroll
                for (int run = 0; run < RUNS; run += 2) {
                    Run x[] = {load_fragments(a_runs + run), load_fragments(a_runs + run + 16 * PITCH)};
                    Run y[] = {load_fragments(b_runs + run), load_fragments(b_runs + run + 16 * PITCH)};
#pragma unroll
                    for (int e = 0; e < 8; e++)
                        multiply_fragments<Stored>(sums[e / 4][e % 4], x[e / 4], y[e / 2 % 2][e % 2 * 2],
                                                   y[e / 2 % 2][e % 2 * 2 + 1]);
                }
                __syncthreads();
            }
        }
#pragma unroll
        for (int e = 0; e < 32; e++) {
            unsigned row = first_row + lane / 4 + e / 16 * 16 + e / 2 % 2 * 8;
            unsigned column = first_column + lane % 4 * 2 + e / 4 % 4 * 8 + e % 2;
            results[column * sum_pitch + row] = sums[e / 16][e / 4 % 4][e % 4];
        }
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
