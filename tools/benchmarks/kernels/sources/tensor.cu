// Products of halves on the matrix units. A block computes 64 by 128 results of A times B transposed.
#include "squares.h"

constexpr int TILE_ROWS = 64, TILE_COLUMNS = 128, TILE_DEPTH = 32;

// The rows of A, and then those of B.
struct alignas(16) Stage {
    static constexpr int PIECES = (TILE_ROWS + TILE_COLUMNS) * TILE_DEPTH / 8 / THREADS;
    Half at[TILE_ROWS + TILE_COLUMNS][PITCH];

    __device__ float4 *target(int piece) {
        return (float4 *)&at[piece * 64 + threadIdx.x / 4][threadIdx.x % 4 * 8];
    }
    static __device__ const float4 *source(int piece, const Half *a, const Half *b, int depth) {
        const Half *first = piece ? b + (blockIdx.x * TILE_COLUMNS + (piece - 1) * 64) * depth
                                  : a + (size_t)blockIdx.y * TILE_ROWS * depth;
        return (const float4 *)&first[threadIdx.x / 4 * depth + threadIdx.x % 4 * 8];
    }
};

struct WarpTile {
    static constexpr int ACROSS = 16 / WARPS;
    Square squares[2][ACROSS];

    static __device__ int row(int i) { return threadIdx.x / WARP % 2 * 32 + 16 * i; }
    static __device__ int column(int j) { return (threadIdx.x / WARP / 2 * ACROSS + j) * 16; }

    __device__ void add(const Stage &stage) {
#pragma unroll
        for (int k = 0; k < TILE_DEPTH; k += 16) {
            Square::Factor a[] = {Square::load(&stage.at[row(0)][k]), Square::load(&stage.at[row(1)][k])};
#pragma unroll
            for (int j = 0; j < ACROSS; j++) {
                Square::Factor b = Square::load(&stage.at[TILE_ROWS + column(j)][k]);
                squares[0][j].add(a[0], b), squares[1][j].add(a[1], b);
            }
        }
    }
    __device__ void store(float *c, int width) {
        c += (size_t)blockIdx.y * TILE_ROWS * width + blockIdx.x * TILE_COLUMNS;
#pragma unroll
        for (int i = 0; i < 2 * ACROSS; i++)
            squares[i % 2][i / 2].store(&c[row(i % 2) * width + column(i / 2)], width);
    }
};

KERNEL __launch_bounds__(THREADS) gemm_mma(int width, int depth, const Half *__restrict__ a,
                                           const Half *__restrict__ b, float *__restrict__ c) {
    __shared__ Stage stage;
    WarpTile tile;
#pragma unroll 1
    for (int k = 0; k < depth; k += TILE_DEPTH) {
        for (int piece = 0; piece < Stage::PIECES; piece++)
            *stage.target(piece) = *Stage::source(piece, a + k, b + k, depth);
        __syncthreads();
        tile.add(stage);
        __syncthreads();
    }
    tile.store(c, width);
}

// CUDA copies the next stage with cp.async. A port holds it in registers while it multiplies.
struct Prefetch {
#ifdef __HIP__
    using Piece = float __attribute__((ext_vector_type(4)));
    Piece held[Stage::PIECES];
    __device__ void start(Stage &, const Half *a, const Half *b, int depth) {
        for (int piece = 0; piece < Stage::PIECES; piece++)
            held[piece] = *(const Piece *)Stage::source(piece, a, b, depth);
    }
    __device__ void finish(Stage &stage) {
        for (int piece = 0; piece < Stage::PIECES; piece++)
            *(Piece *)stage.target(piece) = held[piece];
    }
#else
    __device__ void start(Stage &stage, const Half *a, const Half *b, int depth) {
        for (int piece = 0; piece < Stage::PIECES; piece++)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                             unsigned(__cvta_generic_to_shared(stage.target(piece)))),
                         "l"(Stage::source(piece, a, b, depth)));
        asm volatile("cp.async.commit_group;");
    }
    __device__ void finish(Stage &) { asm volatile("cp.async.wait_group 0;" ::: "memory"); }
#endif
};

KERNEL __launch_bounds__(THREADS) gemm_async(int width, int depth, const Half *__restrict__ a,
                                             const Half *__restrict__ b, float *__restrict__ c) {
    __shared__ Stage stages[2];
    WarpTile tile;
    Prefetch next;
    next.start(stages[0], a, b, depth);
    next.finish(stages[0]);
#pragma unroll 1
    for (int k = TILE_DEPTH, turn = 0; k <= depth; k += TILE_DEPTH, turn ^= 1) {
        __syncthreads();
        if (k < depth)
            next.start(stages[turn ^ 1], a + k, b + k, depth);
        tile.add(stages[turn]);
        if (k < depth)
            next.finish(stages[turn ^ 1]);
    }
    tile.store(c, width);
}
