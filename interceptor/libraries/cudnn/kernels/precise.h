// Angles, powers and remainders. They magnify their arguments' errors, so they are computed in f64.
#pragma once

#include "operands.h"

constexpr f64 PI = 3.14159265358979323846;

// The bits of 2 / pi, after a word of zeros, as far as the largest f64 needs them.
constexpr uint64_t TWO_OVER_PI[] = {0,
                                    0xa2f9836e4e441529,
                                    0xfc2757d1f534ddc0,
                                    0xdb6295993c439041,
                                    0xfe5163abdebbc561,
                                    0xb7246e3a424dd2e0,
                                    0x06492eea09d1921c,
                                    0xfe1deb1cb129a73e,
                                    0xe88235f52ebb4484,
                                    0xe99c7026b45f7e41,
                                    0x3991d639835339f4,
                                    0x9c845f8bbdf9283b,
                                    0x1ff897ffde05980f,
                                    0xef2f118b5a0a6d1f,
                                    0x6d367ecf27cb09b7,
                                    0x4f463f669e5fea2d,
                                    0x7527bac7ebe5f17b,
                                    0x3d0739f78a5292ea,
                                    0x6bfb5fb11f8d5d08,
                                    0x56033046fc7b6bab};

// An angle is some quarter turns and a rest of at most an eighth of a turn.
struct Angle {
    uint32_t quarters = 0;
    f64 rest;

    // Payne and Hanek's reduction: the earlier bits of 2 / pi only add whole turns.
    INLINE Angle(f64 x) : rest(x) {
        if (!(magnitude(x) > PI / 4 && magnitude(x) < INFINITE)) {
            rest = magnitude(x) < 1 ? x : x - x;
            return;
        }
        uint64_t bits = __builtin_bit_cast(uint64_t, magnitude(x)), words[3];
        uint32_t first = (bits >> 52) - 1075 + 62, shift = first % 64;
        unsigned __int128 product = 0;
#pragma unroll
        for (int i = 2; i >= 0; i--) {
            const uint64_t *at = TWO_OVER_PI + first / 64 + i;
            uint64_t factor = at[0] << shift | at[1] >> 1 >> (63 - shift);
            words[i] = product =
                (product >> 64) + (unsigned __int128)(bits << 12 >> 12 | 1ull << 52) * factor;
        }
        quarters = (words[0] + (1ull << 61)) >> 62;
        int64_t high = words[0] << 2 | words[1] >> 62;
        uint32_t middle = words[1] >> 30, low = words[1] << 2 | words[2] >> 62;
        rest = (f64(high) + middle * 0x1p-32 + low * 0x1p-64) * (PI * 0x1p-65);
        if (x < 0)
            quarters = -quarters, rest = -rest;
    }

    INLINE f64 sine(uint32_t more_quarters = 0) const {
        uint32_t turned = quarters + more_quarters;
        f64 sum = 1;
#pragma unroll
        for (int n = 18; n > 0; n -= 2)
            sum = 1 - sum * rest * rest * (turned & 1 ? 1.0 / (n * (n - 1)) : 1.0 / (n * (n + 1)));
        sum *= turned & 1 ? 1 : rest;
        return turned & 2 ? -sum : sum;
    }
};

INLINE f64 angle_of(f64 y, f64 x) {
    bool is_steep = magnitude(y) > magnitude(x);
    f64 slope = magnitude(x) == magnitude(y) ? x != 0 : magnitude(is_steep ? x / y : y / x);
    bool is_nearer_diagonal = slope > 0.41421356;
    f64 t = is_nearer_diagonal ? (slope - 1) / (slope + 1) : slope, sum = 0;
#pragma unroll
    for (int odd = 41; odd > 1; odd -= 2)
        sum = t * t * (1.0 / odd - sum);
    f64 angle = t - t * sum + (is_nearer_diagonal ? PI / 4 : 0);
    angle = is_steep ? PI / 2 - angle : angle;
    return __builtin_elementwise_copysign(__builtin_signbit(x) ? PI - angle : angle, y);
}

INLINE f64 power(f64 x, f64 y) {
    f64 size = magnitude(x);
    bool is_whole = y == __builtin_elementwise_rint(y);
    if (y == 0 || x == 1 || (size == 1 && magnitude(y) == INFINITE))
        return 1;
    if (x < 0 && size < INFINITE && !is_whole)
        return __builtin_nan("");
    // What the logarithm and the product lose to rounding would grow with the result's exponent.
    f64 log = logarithm(size), exponent = y * log, root = exponential(-log / 2);
    f64 lost = __builtin_fma(y, log, -exponent) + (magnitude(log) > 1 ? y * (size * root * root - 1) : 0);
    f64 result = exponential(exponent) * (magnitude(exponent) < 800 ? 1 + lost : 1);
    bool is_odd = is_whole && y / 2 != __builtin_elementwise_rint(y / 2);
    return is_odd ? __builtin_elementwise_copysign(result, x) : result;
}

// By long division, whose every step is exact.
INLINE f64 remainder_of(f64 x, f64 y) {
    f64 rest = magnitude(x), divisor = magnitude(y), step = divisor;
    if (!(rest < INFINITE && divisor > 0))
        return __builtin_nan("");
    while (2 * step <= rest)
        step *= 2;
    for (; rest >= divisor; step /= 2)
        rest -= rest >= step ? step : 0;
    return __builtin_elementwise_copysign(rest, x);
}

template <class T>
INLINE T precise(const mapping &m, const T *in, int64_t) {
    switch (m.function) {
    case REMAINDER: return remainder_of(in[0], in[1]);
    case POWER: return power(in[0], in[1]);
    case ANGLE: return angle_of(in[0], in[1]);
    }
    Angle angle(in[0]);
    return m.function == TANGENT ? angle.sine() / angle.sine(1) : angle.sine(m.function == COSINE);
}
