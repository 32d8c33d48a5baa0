// The sums of one tile of a product, on the matrix units. Each warp holds 32 by 32 of them.
#pragma once

#include "../../base/kernels/numbers.h"

// Sixteen bytes of a row, which is what a lane gives to ldmatrix.
using Run = unsigned __attribute__((ext_vector_type(4)));
// A row of a tile has four, and a fifth spreads the rows over the banks.
constexpr int RUNS = 4, PITCH = RUNS + 1, WARP = 32;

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
struct MatrixSums {
    static constexpr int threads = side * side / WARP, pitch = side + 4;
    T sums[2][4][4] = {};
    unsigned lane = THREAD(x) % WARP, warp = unsigned(THREAD(x)) / WARP;
    unsigned first_row = warp % (side / WARP) * WARP, first_column = warp / (side / WARP) * WARP;

    // Each tile is `side` rows of PITCH in shared memory, which the block has just written.
    INLINE void add(const Run *a_tile, const Run *b_tile) {
        const Run *a_runs = a_tile + (first_row + lane % 16) * PITCH + lane / 16;
        const Run *b_runs = b_tile + (first_column + lane % 8 + lane / 16 * 8) * PITCH + lane / 8 % 2;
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

    // By columns of `pitch`.
    INLINE void write(T *results) const {
#pragma unroll
        for (int e = 0; e < 32; e++) {
            unsigned row = first_row + lane / 4 + e / 16 * 16 + e / 2 % 2 * 8;
            unsigned column = first_column + lane % 4 * 2 + e / 4 % 4 * 8 + e % 2;
            results[column * pitch + row] = sums[e / 16][e / 4 % 4][e % 4];
        }
    }
};
