// The helpers of exact division and of argument reduction.
#include <fenv.h>
#include <float.h>

#include "lanes.h"

// Every f16 and f32 value is also a double, so one set of rules serves all formats.
struct format {
    int significand_bits;
    f64 smallest_normal, largest;
    int scale;      // by how many binary places v_div_scale moves an operand
    int widest_gap; // between the exponents, before the quotient comes near overflow
};

static const struct format single = {24, FLT_MIN, FLT_MAX, 64, 96},
                           twofold = {53, DBL_MIN, DBL_MAX, 128, 768};

INLINE int biased_exponent(f64 value, const struct format *format) {
    int bias = field(BITS_AS(u64, format->smallest_normal), 52, 11) - 1;
    int exponent = (int)field(BITS_AS(u64, value), 52, 11) - bias;
    return CLAMP(exponent, 0, 2 * (1023 - bias) + 1);
}

// Scales `value`, which is the numerator or the denominator, so that the iteration meets no denormal and
// no overflow. Sets `rescale` when only one of the two is scaled, which v_div_fmas must then undo.
// AMD's pseudocode scales a huge denominator up when the quotient is tiny; only down gives the quotient.
INLINE f64 scale_for_division(f64 value, f64 denominator, f64 numerator, const struct format *format,
                              u32 *rescale) {
    f64 up = BITS_AS(f64, (u64)(1023 + format->scale) << 52), down = 1 / up, tiny = format->smallest_normal;
    int numerator_exponent = biased_exponent(numerator, format);
    bool huge_denominator = fabs(denominator) > 1 / tiny;
    bool huge_quotient = numerator_exponent - biased_exponent(denominator, format) >= format->widest_gap;
    bool tiny_quotient = fabs(numerator) / tiny < fabs(denominator);
    *rescale = false;
    if (numerator == 0 || denominator == 0)
        return NAN;
    if (huge_quotient) {
        *rescale = true;
        return value == denominator ? value * up : value;
    }
    if (fabs(denominator) < tiny)
        return value * up;
    *rescale = tiny_quotient;
    if (huge_denominator)
        return !tiny_quotient || value == denominator ? value * down : value;
    if (tiny_quotient)
        return value == numerator ? value * up : value;
    return numerator_exponent <= format->significand_bits - (format == &single) ? value * up : value;
}

#define DIVISION_SCALE(name, type, format)                                                                   \
    HANDLER(name) {                                                                                          \
        SOURCE(type, value, 0);                                                                              \
        SOURCE(type, denominator, 1);                                                                        \
        SOURCE(type, numerator, 2);                                                                          \
        row rescale;                                                                                         \
        COMPUTE(                                                                                             \
            type, ,                                                                                          \
            scale_for_division(value[lane], denominator[lane], numerator[lane], &format, &rescale[lane]));   \
        write_mask(wave, in, ballot(rescale));                                                               \
    }
DIVISION_SCALE(division_scale32, f32, single)
DIVISION_SCALE(division_scale64, f64, twofold)

// a * b + c, scaled back, and precise enough to be rounded once more: an inexact sum gets an odd last bit.
// The direction of the scaling shows in c, the estimate of the quotient.
static long double rescaled_sum(f64 a, f64 b, f64 c, const struct format *format) {
    fenv_t environment;
    feholdexcept(&environment);
    fesetround(FE_TOWARDZERO);
    long double (*volatile fused)(long double, long double, long double) = fmal; // runs just here
    union {
        long double value;
        u64 significand;
    } sum = {fused(a, b, c)};
    sum.significand |= isfinite(sum.value) && fetestexcept(FE_INEXACT);
    fesetenv(&environment);
    return ldexpl(sum.value, fabs(c) >= 2 ? format->scale : -format->scale);
}

#define DIVISION_FMAS(name, type, fused, format)                                                             \
    HANDLER(name) {                                                                                          \
        SOURCE(type, a, 0);                                                                                  \
        SOURCE(type, b, 1);                                                                                  \
        SOURCE(type, c, 2);                                                                                  \
        LANE_ARRAY(type, results);                                                                           \
        EACH_LANE results[lane] = fused(a[lane], b[lane], c[lane]);                                          \
        EACH_LANE_IN(mask_source(wave, &in->sources[3]) & active_lanes(wave))                                \
        results[lane] = rescaled_sum(a[lane], b[lane], c[lane], &format);                                    \
        write_result(wave, in, sizeof(type), results);                                                       \
    }
DIVISION_FMAS(division_fmas32, f32, fmaf, single)
DIVISION_FMAS(division_fmas64, f64, fma, twofold)

// Gives the special cases their answers, and the quotient its sign. `format` is null for f16.
INLINE f64 fix_quotient(f64 quotient, f64 denominator, f64 numerator, const struct format *format) {
    f64 sign = copysign(1, denominator) * copysign(1, numerator);
    if (isnan(numerator) || isnan(denominator))
        return BITS_AS(f64, BITS_AS(u64, isnan(numerator) ? numerator : denominator) | 1ull << 51);
    if ((denominator == 0 && numerator == 0) || (isinf(denominator) && isinf(numerator)))
        return -NAN;
    if (denominator == 0 || isinf(numerator))
        return sign * INFINITY;
    if (isinf(denominator) || numerator == 0)
        return sign * 0;
    // These products leave the range, and so round as the mode says. The iteration itself has given up.
    int underflow = format == &single ? -150 : -1075;
    if (format && biased_exponent(numerator, format) - biased_exponent(denominator, format) < underflow)
        return sign * format->smallest_normal * format->smallest_normal;
    if (format && !isfinite(quotient))
        return sign * format->largest * 2;
    return copysign(quotient, sign);
}

TERNARY(division_fixup16, f32, fix_quotient(a, b, c, NULL))
TERNARY(division_fixup32, f32, fix_quotient(a, b, c, &single))
TERNARY(division_fixup64, f64, fix_quotient(a, b, c, &twofold))

// The first 1,201 bits of the fraction 2 / pi.
static const u64 two_over_pi[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
};

// The 53 bits of 2 / pi that matter, as the `segment`th piece, for an argument of this magnitude.
static f64 reduction_constant(f64 argument, u32 segment) {
    int exponent = biased_exponent(argument, &twofold);
    unsigned first = (segment & 31) * 53 + MAX(exponent - 1077, 0);
    unsigned __int128 window = 0;
    for (unsigned word = first / 64; word < first / 64 + 2; word++)
        window = window << 64 | (word < COUNT(two_over_pi) ? two_over_pi[word] : 0);
    u64 bits = window << first % 64 >> (128 - 53);
    return ldexp(bits, -53 - (int)first + (exponent >= 1968 ? 128 : 0));
}

LANEWISE2(prepare_reduction, f64, f64, u32, reduction_constant(a, b))

const struct operation VARIANT(division_operations)[] = {
    ROW3("v_div_scale_f32", division_scale32, F32, WRITES_MASK),
    ROW3("v_div_scale_f64", division_scale64, F64, WRITES_MASK),
    ROW3("v_div_fmas_f32", division_fmas32, F32, ROUNDS | READS_VCC),
    ROW3("v_div_fmas_f64", division_fmas64, F64, ROUNDS | READS_VCC),
    ROW3("v_div_fixup_f16", division_fixup16, F16, ROUNDS),
    ROW3("v_div_fixup_f32", division_fixup32, F32, ROUNDS),
    ROW3("v_div_fixup_f64", division_fixup64, F64, ROUNDS),
    {"v_trig_preop_f64", prepare_reduction, F64, {F64, B32}},
    {},
};
