// A wave's product of 16 by 16 by 16 halves from shared memory, on each side's own matrix instructions.
// Both factors lie with their depth along a row of PITCH halves.
#pragma once

#include "port.h"

using Half = unsigned short;
constexpr int PITCH = 40;

#ifndef __HIP__
struct Square {
    struct Factor {
        unsigned words[4];
    };
    float sums[8] = {};

    static __device__ Factor load(const Half *corner) {
        Factor f;
        unsigned line =
            __cvta_generic_to_shared(&corner[threadIdx.x % 16 * PITCH + threadIdx.x / 16 % 2 * 8]);
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(f.words[0]), "=r"(f.words[1]), "=r"(f.words[2]), "=r"(f.words[3])
                     : "r"(line));
        return f;
    }
    __device__ void add(Factor a, Factor b) {
        for (int side = 0; side < 2; side++)
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
                "{%8, %9}, {%0, %1, %2, %3};"
                : "+f"(sums[4 * side]), "+f"(sums[4 * side + 1]), "+f"(sums[4 * side + 2]),
                  "+f"(sums[4 * side + 3])
                : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b.words[side]),
                  "r"(b.words[side + 2]));
    }
    __device__ void store(float *corner, int pitch) {
        int lane = threadIdx.x % WARP;
        for (int i = 0; i < 8; i += 2)
            *(float2 *)&corner[(lane / 4 + i % 4 * 4) * pitch + i / 4 * 8 + lane % 4 * 2] = {sums[i],
                                                                                             sums[i + 1]};
    }
};
#else
#if defined(__GFX11__)
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
constexpr int HALVES = 16;
#elif defined(__GFX12__)
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
constexpr int HALVES = 8;
#elif __has_builtin(__builtin_amdgcn_mfma_f32_16x16x16f16)
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
constexpr int HALVES = 4;
#else
constexpr int HALVES = 16;
#endif

struct Square {
    static constexpr int SUMS = 256 / WARP;
    using Line = _Float16 __attribute__((ext_vector_type(HALVES), aligned(HALVES > 4 ? 16 : 8)));
    float __attribute__((ext_vector_type(SUMS))) sums = 0;

    // A lane holds a part of one column.
    static __device__ int row(int i) {
        int run = threadIdx.x % WARP / 16;
        return HALVES == 16 ? WARP / 16 * i + run : SUMS * run + i;
    }
    __device__ void store(float *corner, int pitch) {
        for (int i = 0; i < SUMS; i++)
            corner[row(i) * pitch + threadIdx.x % 16] = sums[i];
    }
#ifdef MULTIPLY
    using Factor = Line;
    static __device__ Factor load(const Half *corner) {
        return *(const Line *)&corner[threadIdx.x % 16 * PITCH + threadIdx.x % WARP / 16 * HALVES % 16];
    }
    __device__ void add(Factor a, Factor b) { sums = MULTIPLY(a, b, sums); }
#else
    using Factor = const Half *;
    static __device__ Factor load(const Half *corner) { return corner; }
    __device__ void add(Factor a, Factor b) {
        Line column = *(const Line *)&b[threadIdx.x % 16 * PITCH];
#pragma unroll
        for (int i = 0; i < SUMS; i++) {
            Line line = *(const Line *)&a[row(i) * PITCH];
#pragma unroll
            for (int k = 0; k < 16; k += 2)
                sums[i] = dot_halves(Half2{line[k], line[k + 1]}, Half2{column[k], column[k + 1]}, sums[i]);
        }
    }
#endif
};
#endif
