// The little of HIP that the kernels use, on the builtins and library functions that AMD's headers use. With
// it the native build needs no ROCm. A test holds it against AMD's own headers.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define HIP_INLINE __device__ inline __attribute__((always_inline))
#define LIBRARY extern "C" __device__ __attribute__((const))

using size_t = __SIZE_TYPE__;
struct alignas(8) float2 {
    float x, y;
};
struct alignas(16) float4 {
    float x, y, z, w;
};

#define BY_AXIS(name, function)                                                                              \
    LIBRARY size_t function(unsigned);                                                                       \
    struct name##_type {                                                                                     \
        static HIP_INLINE unsigned get_x() { return function(0); }                                           \
        static HIP_INLINE unsigned get_y() { return function(1); }                                           \
        static HIP_INLINE unsigned get_z() { return function(2); }                                           \
        __declspec(property(get = get_x)) unsigned x;                                                        \
        __declspec(property(get = get_y)) unsigned y;                                                        \
        __declspec(property(get = get_z)) unsigned z;                                                        \
    };                                                                                                       \
    extern const __device__ __attribute__((weak)) name##_type name;
BY_AXIS(threadIdx, __ockl_get_local_id)
BY_AXIS(blockIdx, __ockl_get_group_id)
BY_AXIS(blockDim, __ockl_get_local_size)
BY_AXIS(gridDim, __ockl_get_num_groups)

#define FROM_BUILTIN(name)                                                                                   \
    HIP_INLINE float name(float x) { return __builtin_##name(x); }
#define FROM_LIBRARY(name)                                                                                   \
    LIBRARY float __ocml_##name##_f32(float);                                                                \
    HIP_INLINE float name##f(float x) { return __ocml_##name##_f32(x); }
FROM_BUILTIN(expf)
FROM_BUILTIN(logf)
FROM_BUILTIN(sqrtf)
FROM_BUILTIN(fabsf)
FROM_LIBRARY(rsqrt)
FROM_LIBRARY(tanh)
FROM_LIBRARY(erf)
FROM_LIBRARY(cospi)
FROM_LIBRARY(sinpi)
LIBRARY double __ocml_exp_f64(double);
HIP_INLINE double exp(double x) { return __ocml_exp_f64(x); }
HIP_INLINE double sqrt(double x) { return __builtin_sqrt(x); }
HIP_INLINE float fmaxf(float a, float b) { return __builtin_fmaxf(a, b); }
HIP_INLINE float __expf(float x) { return __builtin_amdgcn_exp2f(1.44269504f * x); }
HIP_INLINE int min(int a, int b) { return a < b ? a : b; }
HIP_INLINE int max(int a, int b) { return a > b ? a : b; }
HIP_INLINE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

template <class T> HIP_INLINE T atomicAdd(T *place, T value) {
    return __hip_atomic_fetch_add(place, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

HIP_INLINE void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#ifdef __GFX9__
constexpr int WAVE = 64;
HIP_INLINE int own_lane() { return __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)); }
HIP_INLINE unsigned long long __ballot(bool condition) { return __builtin_amdgcn_ballot_w64(condition); }
#else
constexpr int WAVE = 32;
HIP_INLINE int own_lane() { return __builtin_amdgcn_mbcnt_lo(-1, 0); }
HIP_INLINE unsigned long long __ballot(bool condition) { return __builtin_amdgcn_ballot_w32(condition); }
#endif

template <class T> HIP_INLINE T from_lane(T value, int lane) {
    return __builtin_bit_cast(T, __builtin_amdgcn_ds_bpermute(lane << 2, __builtin_bit_cast(int, value)));
}
template <class T> HIP_INLINE T __shfl(T value, int lane) { return from_lane(value, lane % WAVE); }
template <class T> HIP_INLINE T __shfl_xor(T value, int bits) { return from_lane(value, own_lane() ^ bits); }
template <class T> HIP_INLINE T __shfl_up(T value, int distance) {
    return from_lane(value, own_lane() < distance ? own_lane() : own_lane() - distance);
}
template <class T> HIP_INLINE T __shfl_down(T value, int distance) {
    return from_lane(value, own_lane() + distance >= WAVE ? own_lane() : own_lane() + distance);
}
