// Real and complex arithmetic, and access to memory whose type is known only at run time.
#pragma once

#include "../data_types.h"

#define KERNEL extern "C" __attribute__((nvptx_kernel)) void
#define INLINE inline __attribute__((always_inline))
#define SHARED_ARRAY(Type, name, count)                                                                      \
    alignas(16) static                                                                                       \
        __attribute__((address_space(3), loader_uninitialized)) char name##_bytes[sizeof(Type) * (count)];   \
    Type *name = (Type *)(char *)name##_bytes

#define THREAD(axis) __nvvm_read_ptx_sreg_tid_##axis()
#define THREADS(axis) __nvvm_read_ptx_sreg_ntid_##axis()
#define BLOCK(axis) __nvvm_read_ptx_sreg_ctaid_##axis()
#define BLOCKS(axis) __nvvm_read_ptx_sreg_nctaid_##axis()
// Shares the indices below `end` among the threads of the grid, along one axis.
#define FOR_EACH_INDEX(index, axis, end)                                                                     \
    for (int64_t index = int64_t(BLOCK(axis)) * THREADS(axis) + THREAD(axis); index < (end);                 \
         index += int64_t(BLOCKS(axis)) * THREADS(axis))

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;

    friend Complex operator+(Complex a, Complex b) {
        return {a.re + b.re, a.im + b.im};
    }
    friend Complex operator-(Complex a, Complex b) {
        return {a.re - b.re, a.im - b.im};
    }
    friend Complex operator*(Complex a, Complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    friend Complex operator*(Real a, Complex b) {
        return {a * b.re, a * b.im};
    }
    // Scaled, so that the divisor's square cannot overflow. The scale's own reciprocal could.
    friend Complex operator/(Complex a, Complex b) {
        Real scale =
            __builtin_elementwise_max(__builtin_elementwise_abs(b.re), __builtin_elementwise_abs(b.im));
        a = {a.re / scale, a.im / scale}, b = {b.re / scale, b.im / scale};
        return 1 / (b.re * b.re + b.im * b.im) * (a * Complex{b.re, -b.im});
    }
    friend bool operator==(Complex a, Complex b) = default;
};

using f16 = _Float16;
using bf16 = __bf16;
using f32 = float;
using f64 = double;
using c32 = Complex<f32>;
using c64 = Complex<f64>;
using i8 = int8_t;
using i32 = int32_t;

template <class T>
constexpr bool is_complex = requires(T value) { value.im; };

template <class T>
INLINE auto real_part(T value) {
    if constexpr (is_complex<T>)
        return value.re;
    else
        return value;
}

template <class T>
using RealOf = decltype(real_part(T{}));

template <class T>
INLINE RealOf<T> imaginary_part(T value) {
    if constexpr (is_complex<T>)
        return value.im;
    else
        return 0;
}

template <class To, class From>
INLINE To convert(From value) {
    if constexpr (is_complex<To>)
        return {RealOf<To>(real_part(value)), RealOf<To>(imaginary_part(value))};
    else
        return To(real_part(value));
}

template <class T>
INLINE T conjugate_if(bool condition, T value) {
    if constexpr (is_complex<T>)
        return {value.re, condition ? -value.im : value.im};
    else
        return value;
}

template <class T>
INLINE T multiply_add(T a, T b, T sum) {
    if constexpr (is_complex<T>)
        return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
    else
        return sum + a * b;
}

// Tells the compiler that an address is not of shared or local memory.
template <class T>
INLINE T *in_global_memory(const void *address) {
    return (T *)(void *)(__attribute__((address_space(1))) void *)(uintptr_t)address;
}

// Calls `use` with a pointer to an element, of whichever type that T can stand for is meant.
template <class T, class Use>
INLINE auto with_element(const void *base, int type, int64_t index, Use use) {
#define CASE(code, Stored)                                                                                   \
    if (type == code)                                                                                        \
    return use(in_global_memory<Stored>(base) + index)
    if (is_complex<T> && type == (sizeof(T) == sizeof(c32) ? C_32F : C_64F))
        return use(in_global_memory<T>(base) + index);
    if constexpr (__is_same(T, f32) || __is_same(T, c32)) {
        CASE(R_32F, f32);
        CASE(R_16F, f16);
        CASE(R_16BF, bf16);
    }
    if constexpr (__is_same(T, c32)) {
        CASE(C_16F, Complex<f16>);
        CASE(C_16BF, Complex<bf16>);
        return use(in_global_memory<Complex<i8>>(base) + index);
    } else if constexpr (__is_same(T, f32)) {
        return use(in_global_memory<i8>(base) + index);
    } else {
        return use(in_global_memory<RealOf<T>>(base) + index);
    }
#undef CASE
}

template <class T>
INLINE T load(const void *base, int type, int64_t index) {
    return with_element<T>(base, type, index, [](auto *element) { return convert<T>(*element); });
}

template <class T>
INLINE void store(void *base, int type, int64_t index, T value) {
    with_element<T>(base, type, index, [value]<class Stored>(Stored *element) {
        if constexpr (__is_same(Stored, i8))
            *element = __nvvm_f2i_rn(__builtin_fminf(__builtin_fmaxf(real_part(value), -128), 127));
        else
            *element = convert<Stored>(value);
    });
}

#define FOR_EACH_TYPE(X) X(f32) X(f64) X(c32) X(c64)
