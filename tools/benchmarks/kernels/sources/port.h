// What differs between the CUDA and the HIP build of one source: the idioms that a port would use.
#pragma once

#ifdef __HIP__
#ifdef WITH_AMDS_HEADERS
#include <hip/hip_runtime.h>
#else
#include "hip_subset.h"
#endif

#ifdef __GFX9__
constexpr int WARP = 64;
using LaneMask = unsigned long long;
#define COUNT_LANES __builtin_popcountll
#else
constexpr int WARP = 32;
using LaneMask = unsigned;
#define COUNT_LANES __builtin_popcount
#endif

#define SHUFFLE __shfl
#define SHUFFLE_UP __shfl_up
#define SHUFFLE_DOWN __shfl_down
#define SHUFFLE_XOR __shfl_xor
#define BALLOT(condition) LaneMask(__ballot(condition))

using Half2 = _Float16 __attribute__((ext_vector_type(2)));
__device__ inline Half2 zero_halves() { return 0; }
__device__ inline Half2 fma_halves(Half2 a, Half2 b, Half2 c) { return __builtin_elementwise_fma(a, b, c); }
__device__ inline float low_half(Half2 a) { return a.x; }
__device__ inline float high_half(Half2 a) { return a.y; }

__device__ inline float dot_halves(Half2 a, Half2 b, float c) {
#if __has_builtin(__builtin_amdgcn_fdot2)
    return __builtin_amdgcn_fdot2(a, b, c, false);
#else
    return c + float(a.x) * float(b.x) + float(a.y) * float(b.y);
#endif
}

__device__ inline int dot_bytes(int a, int b, int c) {
#if __has_builtin(__builtin_amdgcn_sudot4)
    return __builtin_amdgcn_sudot4(true, a, true, b, c, false);
#elif __has_builtin(__builtin_amdgcn_sdot4)
    return __builtin_amdgcn_sdot4(a, b, c, false);
#else
    for (int shift = 0; shift < 32; shift += 8)
        c += (signed char)(a >> shift) * (signed char)(b >> shift);
    return c;
#endif
}

#else
#include <cuda_fp16.h>

constexpr int WARP = 32;
using LaneMask = unsigned;
#define COUNT_LANES __popc

#define SHUFFLE(...) __shfl_sync(~0u, __VA_ARGS__)
#define SHUFFLE_UP(...) __shfl_up_sync(~0u, __VA_ARGS__)
#define SHUFFLE_DOWN(...) __shfl_down_sync(~0u, __VA_ARGS__)
#define SHUFFLE_XOR(...) __shfl_xor_sync(~0u, __VA_ARGS__)
#define BALLOT(condition) __ballot_sync(~0u, condition)

using Half2 = __half2;
__device__ inline Half2 zero_halves() { return __float2half2_rn(0); }
__device__ inline Half2 fma_halves(Half2 a, Half2 b, Half2 c) { return __hfma2(a, b, c); }
__device__ inline float low_half(Half2 a) { return __low2float(a); }
__device__ inline float high_half(Half2 a) { return __high2float(a); }
__device__ inline int dot_bytes(int a, int b, int c) { return __dp4a(a, b, c); }
#endif

#define KERNEL extern "C" __global__ void

// The block of every kernel that does not say otherwise.
constexpr int THREADS = 256, WARPS = THREADS / WARP;

__device__ inline float warp_sum(float value) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += SHUFFLE_XOR(value, distance);
    return value;
}

__device__ inline float warp_max(float value) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = fmaxf(value, SHUFFLE_XOR(value, distance));
    return value;
}
