// The sums of one tile of a product, on the matrix units.
#pragma once

#include "sums.h"

using Fragments = unsigned __attribute__((ext_vector_type(4)));

INLINE Fragments load_fragments(const char *run) {
    unsigned address = uintptr_t((__attribute__((address_space(3))) const void *)run), words[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
    return {words[0], words[1], words[2], words[3]};
}

// 16 by 8 sums, over two runs of each factor.
template <class Stored, class T>
INLINE void multiply_fragments(T *sums, Fragments a, unsigned b0, unsigned b1) {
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

// A warp holds a square of 32 by 32 sums, or of 64 by 64 in a large tile.
// A factor's tile in shared memory lies by rows, each with a spare run that spreads them over the banks.
template <class Stored, class T, int side>
struct MatrixSums : Tiling<Stored, T, side, MATRIX_THREADS(side), WIDEST_ACCESS / sizeof(Stored)> {
    using Shape = MatrixSums::Tiling;
    using Values = Shape::Values;
    using Shape::length, Shape::pitch, Shape::turns;
    static constexpr int square = side == LARGE_TILE ? 64 : 32, sixteens = square / 16;
    static constexpr int row_bytes = (RUNS + 1) * WIDEST_ACCESS, tile_bytes = side * row_bytes;
    T sums[2 * sixteens][sixteens][4];
    unsigned lane = unsigned(THREAD(x)) % WARP, warp = unsigned(THREAD(x)) / WARP;
    unsigned own_row = warp % (side / square) * square, own_column = warp / (side / square) * square;

    INLINE MatrixSums() {
        __builtin_memset(sums, 0, sizeof sums);
    }

    static INLINE void put_along_depth(char *tile, int row, int first_depth, Values values) {
        values.write((Stored *)(tile + row * row_bytes) + first_depth);
    }

    // One element of each run, at the bottom of a word.
    static INLINE unsigned side_by_side(Values a, Values b, int element) {
        int word = element * sizeof(Stored) / 4, byte = element * sizeof(Stored) % 4;
        return __nvvm_prmt(a.words[word], b.words[word],
                           (sizeof(Stored) == 1 ? 0x40 : 0x5410) + 0x1111 * byte);
    }

    // Each of the runs is at the next depth.
    static INLINE void put_along_rows(char *tile, int first_row, int first_depth, const Values *runs) {
        char *first = tile + first_row * row_bytes + first_depth * sizeof(Stored);
#pragma unroll
        for (int i = 0; i < length; i++) {
            unsigned words[turns / 2];
#pragma unroll
            for (int pair = 0; pair < turns / 2; pair++)
                words[pair] = side_by_side(runs[2 * pair], runs[2 * pair + 1], i);
            if constexpr (sizeof(Stored) == 1 && turns == 4)
                *words = __nvvm_prmt(words[0], words[1], 0x5410);
            __builtin_memcpy(__builtin_assume_aligned(first + i * row_bytes, turns * sizeof(Stored)), words,
                             turns * sizeof(Stored));
        }
    }

    INLINE void add(const char *a_tile, const char *b_tile) {
        const char *a = a_tile + (own_row + lane % 16) * row_bytes + lane / 16 * WIDEST_ACCESS;
        const char *b =
            b_tile + (own_column + lane % 8 + lane / 16 * 8) * row_bytes + lane / 8 % 2 * WIDEST_ACCESS;
#pragma unroll
        for (int offset = 0; offset < RUNS * WIDEST_ACCESS; offset += 2 * WIDEST_ACCESS) {
            Fragments x[sixteens];
#pragma unroll
            for (int i = 0; i < sixteens; i++)
                x[i] = load_fragments(a + offset + i * 16 * row_bytes);
#pragma unroll
            for (int j = 0; j < sixteens; j++) {
                Fragments y = load_fragments(b + offset + j * 16 * row_bytes);
#pragma unroll
                for (int i = 0; i < sixteens; i++) {
                    multiply_fragments<Stored>(sums[2 * j][i], x[i], y.x, y.y);
                    multiply_fragments<Stored>(sums[2 * j + 1][i], x[i], y.z, y.w);
                }
            }
        }
    }

    INLINE void write(T *slab, unsigned first_column) const {
        T *own = slab + lane % 4 * 2 * pitch + own_row + lane / 4;
#pragma unroll
        for (int part = 0; part < square / SLAB; part++)
            if (own_column + part * SLAB == first_column)
#pragma unroll
                for (int e = 0; e < SLAB * square / WARP; e++) {
                    int j = e / 4 / sixteens, i = e / 4 % sixteens;
                    own[(j * 8 + e % 2) * pitch + i * 16 + e / 2 % 2 * 8] =
                        sums[part * SLAB / 8 + j][i][e % 4];
                }
    }
};
