// The course of a tiled product, whichever unit holds its sums and wherever its factors come from.
#pragma once

#include "runs.h"
#include "tiling.h"

// The build makes this the kernel's launch bounds.
#define BLOCK_SIZE(threads) asm volatile("// .reqntid %0" ::"n"(threads))

// What VectorSums and MatrixSums have in common. Each step takes RUNS runs from every row of both factors.
template <class Element, class Sum, int tile_side, int block_threads, int run_length>
struct Tiling {
    using Stored = Element;
    using T = Sum;
    using Values = Run<Stored, run_length>;
    static constexpr int side = tile_side, threads = block_threads, length = run_length;
    static constexpr int depth = RUNS * length, turns = side * RUNS / threads, pitch = side + 4;
};

// The sums leave by so many columns at a time, through the shared memory that held the factors.
constexpr int SLAB = 32;

template <class Sums>
constexpr int shared_bytes =
    __builtin_elementwise_max(2 * Sums::tile_bytes, SLAB *Sums::pitch *int(sizeof(typename Sums::T)));

// `fetch` starts to read one step of both factors, and `put` leaves that in their tiles. So each step's reads
// overlap the sums of the step before.
template <class Sums>
INLINE void accumulate(Sums &sums, char *shared, uint32_t steps, auto fetch, auto put) {
    uint32_t step = 0;
    fetch(step);
    do {
        __syncthreads();
        put(shared, shared + Sums::tile_bytes);
        __syncthreads();
        if (++step < steps)
            fetch(step);
        sums.add(shared, shared + Sums::tile_bytes);
    } while (step < steps);
}

// Calls `finish` with each slab's first column and its sums, which lie by columns of `pitch`.
template <class Sums>
INLINE void for_each_slab(const Sums &sums, char *shared, int columns, auto finish) {
    auto *slab = (typename Sums::T *)shared;
    for (int first = 0; first < columns; first += SLAB) {
        __syncthreads();
        sums.write(slab, first);
        __syncthreads();
        finish(first, slab);
    }
}
