// Elementary functions in f32 and f64, from their series. Kernels have no maths library.
#pragma once

#include "numbers.h"

template <class T>
constexpr bool is_single = sizeof(T) == sizeof(f32);

template <class T>
struct Encoding {
    using Bits = _BitInt(8 * sizeof(T));
    static constexpr int fraction = is_single<T> ? 23 : 52, bias = is_single<T> ? 127 : 1023;
};

// The first part has so few bits that its product with an exponent is exact.
constexpr f64 LN2_HIGH = 0x1.62e4p-1, LN2_LOW = 1.4286068203094172321e-6;
constexpr f32 INFINITE = __builtin_inff();

template <class T>
INLINE T magnitude(T x) {
    return __builtin_elementwise_abs(x);
}

template <class T>
INLINE T square_root(T x) {
    return __builtin_elementwise_sqrt(x);
}

template <class T>
INLINE T power_of_two(int exponent) {
    using Form = Encoding<T>;
    return __builtin_bit_cast(T, typename Form::Bits(exponent + Form::bias) << Form::fraction);
}

// e^x - 1, for an x within ln(2) / 2 of zero.
template <class T>
INLINE T exponential_series(T x) {
    T sum = 0;
#pragma unroll
    for (int n = is_single<T> ? 7 : 13; n > 1; n--)
        sum = x * T(1.0 / n) * (1 + sum);
    return x + x * sum;
}

template <class T>
INLINE T exponential(T x) {
    constexpr T limit = is_single<T> ? 110 : 760;
    x = x > limit ? limit : x < -limit ? -limit : x;
    T turns = __builtin_elementwise_rint(x * T(1.4426950408889634));
    int n = x == x ? int(turns) : 0;
    T near_one = 1 + exponential_series(x - turns * T(LN2_HIGH) - turns * T(LN2_LOW));
    return near_one * power_of_two<T>(n / 2) * power_of_two<T>(n - n / 2);
}

template <class T>
INLINE T exponential_less_one(T x) {
    return magnitude(x) < T(0.34) ? exponential_series(x) : exponential(x) - 1;
}

template <class T>
INLINE T logarithm(T x) {
    using Form = Encoding<T>;
    using Bits = typename Form::Bits;
    bool is_tiny = x < T(0x1p-100);
    Bits bits = __builtin_bit_cast(Bits, is_tiny ? x * T(0x1p64) : x);
    Bits exponent = (bits - __builtin_bit_cast(Bits, T(0.70710678118654752))) >> Form::fraction;
    T near_one = __builtin_bit_cast(T, bits - (exponent << Form::fraction));
    T s = (near_one - 1) / (near_one + 1), sum = 0, n = int(exponent) - 64 * is_tiny;
#pragma unroll
    for (int odd = is_single<T> ? 9 : 21; odd > 1; odd -= 2)
        sum = s * s * (T(2.0 / odd) + sum);
    T result = n * T(LN2_HIGH) + (2 * s + (s * sum + n * T(LN2_LOW)));
    return x > 0 && x < INFINITE ? result : x == 0 ? -INFINITE : x < 0 ? __builtin_nanf("") : x;
}

// log(1 + e^x)
template <class T>
INLINE T softplus(T x) {
    T small = exponential(-magnitude(x)), sum = 1 + small;
    // The quotient undoes the rounding of the sum.
    return (x > 0 ? x : 0) + (sum == 1 ? small : logarithm(sum) * small / (sum - 1));
}

template <class T>
INLINE T sigmoid(T x) {
    return 1 / (1 + exponential(-x));
}

template <class T>
INLINE T hyperbolic_tangent(T x) {
    T change = exponential_less_one(-2 * magnitude(x));
    return __builtin_elementwise_copysign(change / (2 + change), x);
}

// This series has no negative term, so nothing cancels.
template <class T>
INLINE T error_function(T x) {
    if (magnitude(x) > (is_single<T> ? 4 : 6))
        return __builtin_elementwise_copysign(T(1), x);
    T sum = 1, term = 1;
    for (T odd = 3; term > sum * T(is_single<T> ? 0x1p-25 : 0x1p-54); odd += 2)
        sum += term *= 2 * x * x / odd;
    return T(1.1283791670955126) * x * exponential(-x * x) * sum;
}
