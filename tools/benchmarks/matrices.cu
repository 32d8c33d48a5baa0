// One tiling of an f16 matrix product, with four ways of feeding NVIDIA's tensor cores, and with AMD's WMMA.
// A block of four warps computes 64 by 64 results, and each warp 32 by 32.
#ifdef __HIP__
#include "hip_subset.h"
using half = _Float16;
#else
#include <mma.h>
#endif

constexpr int SIDE = 64, STEP = 32, PADDING = 8, THREADS = 128;
enum Way { LDMATRIX, LDMATRIX_TRANS, PLAIN_LOADS, WMMA };

template <int ROWS, int COLUMNS> struct alignas(32) Tile {
    half at[ROWS][COLUMNS + PADDING];

    __device__ void fill(const half *source, int pitch) {
#pragma unroll
        for (int part = 0; part < ROWS * COLUMNS / 8; part += THREADS) {
            int row = (part + threadIdx.x) / (COLUMNS / 8), column = threadIdx.x % (COLUMNS / 8) * 8;
            *(float4 *)&at[row][column] = *(const float4 *)&source[row * pitch + column];
        }
    }
};

#ifdef __HIP__
#ifdef __GFX12__
constexpr int HALVES = 8;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#else
constexpr int HALVES = 16;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#endif

template <Way WAY> struct Square {
    using Factor = half __attribute__((ext_vector_type(HALVES), aligned(16)));
    float __attribute__((ext_vector_type(8))) sums = 0;

    static __device__ Factor load(const half *corner, int pitch, bool is_b) {
        unsigned line = threadIdx.x % 16, first = HALVES == 16 ? 0 : threadIdx.x / 16 % 2 * 8;
        if (!is_b || WAY != LDMATRIX_TRANS)
            return *(const Factor *)&corner[line * pitch + first];
        Factor column;
#pragma unroll
        for (int k = 0; k < HALVES; k++)
            column[k] = corner[(first + k) * pitch + line];
        return column;
    }
    __device__ void add(Factor a, Factor b) { sums = MULTIPLY(a, b, sums); }
    __device__ void store(float *corner, int pitch) {
        unsigned upper = threadIdx.x / 16 % 2;
#pragma unroll
        for (int i = 0; i < 8; i++)
            corner[(HALVES == 16 ? 2 * i + upper : i + 8 * upper) * pitch + threadIdx.x % 16] = sums[i];
    }
};
#else
template <Way WAY> struct Square {
    struct Factor {
        unsigned words[4];
    };
    float sums[2][4] = {};

    static __device__ Factor load(const half *corner, int pitch, bool is_b) {
        Factor result;
        unsigned *r = result.words, lane = threadIdx.x % 32;
        unsigned row = __cvta_generic_to_shared(&corner[lane % 16 * pitch + lane / 16 * 8]);
        if (WAY == PLAIN_LOADS)
            for (int i = 0; i < 4; i++)
                r[i] = *(const unsigned *)&corner[(lane / 4 + i % 2 * 8) * pitch + lane % 4 * 2 + i / 2 * 8];
        else if (is_b && WAY == LDMATRIX_TRANS)
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(r[0]), "=r"(r[2]), "=r"(r[1]), "=r"(r[3])
                         : "r"(row));
        else
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                         : "r"(row));
        return result;
    }
    __device__ void add(Factor a, Factor b) {
        for (int i = 0; i < 2; i++)
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
                         " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                         : "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
                         : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]),
                           "r"(b.words[i]), "r"(b.words[i + 2]));
    }
    __device__ void store(float *corner, int pitch) {
        int lane = threadIdx.x % 32;
        for (int i = 0; i < 8; i++)
            corner[(lane / 4 + i / 2 % 2 * 8) * pitch + i / 4 * 8 + lane % 4 * 2 + i % 2] =
                sums[i / 4][i % 4];
    }
};

using namespace nvcuda::wmma;

template <> struct Square<WMMA> {
    struct Factor {
        fragment<matrix_a, 16, 16, 16, half, row_major> a;
        fragment<matrix_b, 16, 16, 16, half, col_major> b;
    };
    fragment<accumulator, 16, 16, 16, float> sums;

    __device__ Square() { fill_fragment(sums, 0); }
    static __device__ Factor load(const half *corner, int pitch, bool is_b) {
        Factor result;
        is_b ? load_matrix_sync(result.b, corner, pitch) : load_matrix_sync(result.a, corner, pitch);
        return result;
    }
    __device__ void add(const Factor &a, const Factor &b) { mma_sync(sums, a.a, b.b, sums); }
    __device__ void store(float *corner, int pitch) { store_matrix_sync(corner, sums, pitch, mem_row_major); }
};
#endif

// A is stored by rows. B is stored by columns, except for LDMATRIX_TRANS.
template <Way WAY> __device__ inline void multiply(int n, int k, const half *a, const half *b, float *c) {
    constexpr bool BY_ROWS = WAY == LDMATRIX_TRANS;
    __shared__ Tile<SIDE, STEP> tile_a;
    __shared__ Tile<BY_ROWS ? STEP : SIDE, BY_ROWS ? SIDE : STEP> tile_b;
    int top = threadIdx.x / 64 * 32, left = threadIdx.x / 32 % 2 * 32;
    Square<WAY> squares[2][2];
#pragma unroll 1
    for (int start = 0; start < k; start += STEP) {
        tile_a.fill(a + blockIdx.y * SIDE * k + start, k);
        tile_b.fill(b + (BY_ROWS ? start * n + blockIdx.x * SIDE : blockIdx.x * SIDE * k + start),
                    BY_ROWS ? n : k);
        __syncthreads();
#pragma unroll
        for (int inner = 0; inner < STEP; inner += 16) {
            typename Square<WAY>::Factor rows[2], columns[2];
#pragma unroll
            for (int i = 0; i < 2; i++) {
                const half *corner =
                    BY_ROWS ? &tile_b.at[inner][left + 16 * i] : &tile_b.at[left + 16 * i][inner];
                rows[i] = Square<WAY>::load(&tile_a.at[top + 16 * i][inner], STEP + PADDING, false);
                columns[i] = Square<WAY>::load(corner, sizeof tile_b.at[0] / sizeof(half), true);
            }
#pragma unroll
            for (int i = 0; i < 4; i++)
                squares[i / 2][i % 2].add(rows[i / 2], columns[i % 2]);
        }
        __syncthreads();
    }
    c += (blockIdx.y * SIDE + top) * n + blockIdx.x * SIDE + left;
#pragma unroll
    for (int i = 0; i < 4; i++)
        squares[i / 2][i % 2].store(c + i / 2 * 16 * n + i % 2 * 16, n);
}

#define KERNEL(name, way)                                                                                    \
    extern "C" __global__ __launch_bounds__(THREADS) void name(int n, int k, const half *a, const half *b,   \
                                                               float *c) {                                   \
        multiply<way>(n, k, a, b, c);                                                                        \
    }
KERNEL(ldmatrix, LDMATRIX)
KERNEL(ldmatrix_trans, LDMATRIX_TRANS)
KERNEL(plain_loads, PLAIN_LOADS)
KERNEL(wmma, WMMA)
