// Floating-point arithmetic. Most f16 operations share the f32 handlers: a sum or a product rounded to
// f32 and then to f16 is the same as one rounded to f16 at once.
#include <float.h>

#include "lanes.h"

// In IEEE mode a signalling NaN wins and becomes quiet. Any other NaN loses, and -0 is below +0.
#define ORDERING(type, bits_type, quiet_bit)                                                                 \
    INLINE type pick_##type(const struct wave *wave, type a, type b, bool wants_larger) {                    \
        bits_type x = BITS_AS(bits_type, a), y = BITS_AS(bits_type, b);                                      \
        bool a_is_smaller = a < b || (a == b && x > y), ieee = wave->mode & MODE_IEEE;                       \
        bits_type chosen = isnan(b) || (!isnan(a) && a_is_smaller != wants_larger) ? x : y;                  \
        chosen |= wave->quiets_nans && isnan(a) && isnan(b) ? quiet_bit : 0;                                 \
        chosen = ieee && isnan(b) && !(y & quiet_bit) ? y | quiet_bit : chosen;                              \
        return BITS_AS(type, ieee && isnan(a) && !(x & quiet_bit) ? x | quiet_bit : chosen);                 \
    }
ORDERING(f32, u32, 1u << 22)
ORDERING(f64, u64, 1ull << 51)
#define SMALLER(a, b) pick_f32(wave, a, b, false)
#define LARGER(a, b) pick_f32(wave, a, b, true)

// In IEEE 754-2019's minimum and maximum, any NaN wins.
#define NAN_OR(a, b, otherwise) (isnan(a) || isnan(b) ? (isnan(a) ? (a) : (b)) + 0 : (otherwise))
INLINE f32 extreme_of(const struct wave *wave, f32 a, f32 b, bool wants_larger) {
    return NAN_OR(a, b, pick_f32(wave, a, b, wants_larger));
}

// The older multiply-add rounds its product, and knows no denormals.
INLINE f32 flushed(f32 value, f32 smallest_normal) {
    return fabsf(value) < smallest_normal ? copysignf(0, value) : value;
}

INLINE f32 median_of(const struct wave *wave, f32 a, f32 b, f32 c) {
    f32 largest = LARGER(LARGER(a, b), c);
    if (isnan(a) || isnan(b) || isnan(c))
        return SMALLER(SMALLER(a, b), c);
    return LARGER(largest == a ? b : a, largest == a || largest == b ? c : b);
}

// A fraction is never 1, however close below an integer the operand lies.
INLINE f64 fraction_of(f64 value, f64 below_one) {
    f64 fraction = value - floor(value);
    return fraction > below_one ? below_one : fraction;
}

// A double holds any float times any such power of two exactly, so the result is rounded only once.
INLINE f64 scaled_float(f32 value, i32 exponent, i32 limit) {
    return value * BITS_AS(f64, (u64)(1023 + CLAMP(exponent, -limit, limit)) << 52);
}

static f64 mantissa_of(f64 value) {
    int exponent;
    return isfinite(value) ? frexp(value, &exponent) : value;
}

static i32 exponent_of(f64 value) {
    int exponent = 0;
    if (isfinite(value))
        frexp(value, &exponent);
    return exponent;
}

// A series instead of the C library's function, so that it becomes vector code. It is good to 40 bits.
INLINE f32 two_to_the(f32 value) {
    f32 bounded = value > -200 ? MIN(value, 200) : -200, whole = rintf(bounded);
    f64 rest = (bounded - whole) * M_LN2, sum = 1;
#pragma clang loop unroll(full)
    for (int term = 10; term; term--)
        sum = 1 + sum * (rest * (1.0 / term));
    return isnan(value) ? value + value : sum * scaled_float(1, whole, 200);
}

// The sine of `turns` whole circles, after `quarters` more quarter circles. Exact where the answer is.
static f32 sine_of_turns(f64 turns, int quarters) {
    if (!isfinite(turns))
        return turns - turns;
    if (turns == 0 && !quarters)
        return turns;
    f64 nearest = rint(4 * (turns - rint(turns))), angle = 2 * M_PI * (turns - rint(turns) - nearest / 4);
    int quadrant = ((int)nearest + quarters) & 3;
    f64 magnitude = quadrant & 1 ? cos(angle) : sin(angle);
    return quadrant & 2 ? 0 - magnitude : magnitude;
}

// AMD promises only 2^29 units in the last place for these, and code that forgets to refine them must fail.
// The last bits stay, since refinement cannot find them when the operand's significand is all ones.
INLINE f64 rough(f64 value) {
    return isnormal(value) ? BITS_AS(f64, BITS_AS(u64, value) & ~0x0fffff00ull) : value;
}

BINARY(add, f32, a + b)
BINARY(subtract, f32, a - b)
BINARY(subtract_reversed, f32, b - a)
BINARY(multiply, f32, a *b)
TERNARY(fused, f32, fmaf(a, b, c))
TERNARY(fused_f16, f32, round_to_odd((f64)a *b + c))
TERNARY(unfused, f32, flushed(a *b, FLT_MIN) + c)
TERNARY(unfused_dx9, f32, (a == 0 || b == 0 ? 0 : flushed(a * b, FLT_MIN)) + c)
BINARY(multiply_dx9, f32, a == 0 || b == 0 ? 0 : a * b)
TERNARY(fused_dx9, f32, a == 0 || b == 0 ? c : fmaf(a, b, c))
TERNARY(multiply_for_lighting, f32, !(b > -FLT_MAX) || !(c > 0) ? -FLT_MAX : a == 0 || b == 0 ? 0 : a * b)
BINARY(min, f32, SMALLER(a, b))
BINARY(max, f32, LARGER(a, b))
TERNARY(min3, f32, SMALLER(SMALLER(a, b), c))
TERNARY(max3, f32, LARGER(LARGER(a, b), c))
TERNARY(min_of_max, f32, SMALLER(LARGER(a, b), c))
TERNARY(max_of_min, f32, LARGER(SMALLER(a, b), c))
// The parameter has a bit for each step that takes the larger.
BINARY(extreme, f32, extreme_of(wave, a, b, in->operation->parameter))
TERNARY(extreme3, f32,
        extreme_of(wave, extreme_of(wave, a, b, in->operation->parameter & 1), c,
                   in->operation->parameter & 2))
TERNARY(median, f32, median_of(wave, a, b, c))
UNARY(round_to_zero, f32, truncf(a))
UNARY(round_down, f32, floorf(a))
UNARY(round_upward, f32, ceilf(a))
UNARY(round_to_even, f32, rintf(a))
UNARY(fraction, f32, fraction_of(a, 1 - 0x1p-24))
UNARY(fraction_f16, f32, fraction_of(a, 1 - 0x1p-11))
LANEWISE2(scale, f32, f32, i32, scaled_float(a, b, 400))
LANEWISE2(scale_f16, f32, f32, i32, scaled_float(a, b, 60))
UNARY(mantissa, f32, mantissa_of(a))
LANEWISE1(exponent, i32, f32, exponent_of(a))
UNARY(reciprocal, f32, 1 / a)
UNARY(square_root, f32, sqrtf(a))
UNARY(reciprocal_root, f32, 1 / sqrt(a))
UNARY(power_of_two, f32, two_to_the(a))
UNARY(logarithm, f32, log2f(a))
UNARY(sine, f32, sine_of_turns(a, 0))
UNARY(cosine, f32, sine_of_turns(a, 1))

HANDLER(unfused_f16) {
    SOURCE(f32, a, 0);
    SOURCE(f32, b, 1);
    SOURCE(f32, c, 2);
    LANE_ARRAY(f32, products);
    EACH_LANE products[lane] = a[lane] * b[lane];
    narrow_to_halves((u32 *)products);
    widen_halves((u32 *)products);
    COMPUTE(f32, , flushed(products[lane], 0x1p-14f) + c[lane]);
}

BINARY(add64, f64, a + b)
BINARY(multiply64, f64, a *b)
TERNARY(fused64, f64, fma(a, b, c))
BINARY(min64, f64, pick_f64(wave, a, b, false))
BINARY(max64, f64, pick_f64(wave, a, b, true))
BINARY(extreme64, f64, NAN_OR(a, b, pick_f64(wave, a, b, in->operation->parameter)))
UNARY(round_to_zero64, f64, trunc(a))
UNARY(round_down64, f64, floor(a))
UNARY(round_upward64, f64, ceil(a))
UNARY(round_to_even64, f64, rint(a))
UNARY(fraction64, f64, fraction_of(a, 1 - 0x1p-53))
LANEWISE2(scale64, f64, f64, i32, ldexp(a, b))
UNARY(mantissa64, f64, mantissa_of(a))
LANEWISE1(exponent64, i32, f64, exponent_of(a))
UNARY(reciprocal64, f64, rough(1 / a))
UNARY(square_root64, f64, rough(sqrt(a)))
UNARY(reciprocal_root64, f64, rough(1 / sqrt(a)))

// The face of a cube map that the direction (a, b, c) points at, and the place on it.
#define BY_MAJOR_AXIS(x, y, z)                                                                               \
    (fabsf(c) >= fabsf(a) && fabsf(c) >= fabsf(b) ? (z) : fabsf(b) >= fabsf(a) ? (y) : (x))
TERNARY(cube_face, f32, BY_MAJOR_AXIS(a < 0, 2 + (b < 0), 4 + (c < 0)))
TERNARY(cube_s, f32, BY_MAJOR_AXIS(a < 0 ? c : -c, a, c < 0 ? -a : a))
TERNARY(cube_t, f32, BY_MAJOR_AXIS(-b, b < 0 ? -c : c, -b))
TERNARY(cube_axis, f32, 2 * BY_MAJOR_AXIS(a, b, c))

#define F32_AND_F16(row, name, handler, ...)                                                                 \
    row(name "_f32", handler, F32, __VA_ARGS__), row(name "_f16", handler, F16, __VA_ARGS__)
#define EVERY_WIDTH(row, name, handler, ...)                                                                 \
    F32_AND_F16(row, name, handler, __VA_ARGS__), row(name "_f64", handler##64, F64, __VA_ARGS__)
#define FUSED(name, flags) ROW3(name "_f32", fused, F32, flags), ROW3(name "_f16", fused_f16, F16, flags)
#define UNFUSED(name, flags)                                                                                 \
    ROW3(name "_f32", unfused, F32, FLUSHES | flags), ROW3(name "_f16", unfused_f16, F16, flags)

const struct operation VARIANT(float_operations)[] = {
    EVERY_WIDTH(ROW2, "v_add", add, ROUNDS),
    EVERY_WIDTH(ROW2, "v_mul", multiply, ROUNDS),
    F32_AND_F16(ROW2, "v_sub", subtract, ROUNDS),
    F32_AND_F16(ROW2, "v_subrev", subtract_reversed, ROUNDS),
    FUSED("v_fma", ROUNDS),
    FUSED("v_fmac", ROUNDS | ACCUMULATES),
    FUSED("v_fmamk", ROUNDS | LITERAL_SECOND),
    FUSED("v_fmaak", ROUNDS | LITERAL_THIRD),
    ROW3("v_fma_f64", fused64, F64, ROUNDS),
    ROW3("v_fmac_f64", fused64, F64, ROUNDS | ACCUMULATES),
    UNFUSED("v_mad", ROUNDS),
    UNFUSED("v_mac", ROUNDS | ACCUMULATES),
    UNFUSED("v_madmk", ROUNDS | LITERAL_SECOND),
    UNFUSED("v_madak", ROUNDS | LITERAL_THIRD),
    ROW3("v_mad_legacy_f32", unfused_dx9, F32, ROUNDS | FLUSHES),
    ROW3("v_mac_legacy_f32", unfused_dx9, F32, ROUNDS | FLUSHES | ACCUMULATES),
    ROW3("v_mad_mix_f32", unfused, F32, ROUNDS | FLUSHES | MIXED),
    ROW3("v_mad_mixlo_f16", unfused, F16, ROUNDS | FLUSHES | MIXED),
    ROW3("v_mad_mixhi_f16", unfused, F16, ROUNDS | FLUSHES | MIXED | HIGH_HALF),
    ROW2("v_pk_add_f32", add, F32, ROUNDS | PACKED_WORDS),
    ROW2("v_pk_mul_f32", multiply, F32, ROUNDS | PACKED_WORDS),
    ROW3("v_pk_fma_f32", fused, F32, ROUNDS | PACKED_WORDS),
    ROW3("v_fma_mix_f32", fused, F32, ROUNDS | MIXED),
    ROW3("v_fma_mixlo_f16", fused, F16, ROUNDS | MIXED),
    ROW3("v_fma_mixhi_f16", fused, F16, ROUNDS | MIXED | HIGH_HALF),
    ROW2("v_mul_dx9_zero_f32", multiply_dx9, F32, ROUNDS),
    ROW3("v_fma_dx9_zero_f32", fused_dx9, F32, ROUNDS),
    ROW3("v_fmac_dx9_zero_f32", fused_dx9, F32, ROUNDS | ACCUMULATES),
    ROW3("v_mullit_f32", multiply_for_lighting, F32, ROUNDS),
    ROW2("v_pk_add_f16", add, F16, ROUNDS | PACKED),
    ROW2("v_pk_mul_f16", multiply, F16, ROUNDS | PACKED),
    ROW3("v_pk_fma_f16", fused_f16, F16, ROUNDS | PACKED),
    ROW3("v_pk_fmac_f16", fused_f16, F16, ROUNDS | PACKED | ACCUMULATES),

    EVERY_WIDTH(ROW2, "v_min", min),
    EVERY_WIDTH(ROW2, "v_max", max),
    F32_AND_F16(ROW3, "v_min3", min3),
    F32_AND_F16(ROW3, "v_max3", max3),
    F32_AND_F16(ROW3, "v_med3", median),
    F32_AND_F16(ROW3, "v_maxmin", min_of_max),
    F32_AND_F16(ROW3, "v_minmax", max_of_min),
    EVERY_WIDTH(ROW2, "v_minimum", extreme, .parameter = 0),
    EVERY_WIDTH(ROW2, "v_maximum", extreme, .parameter = 1),
    F32_AND_F16(ROW3, "v_minimum3", extreme3, .parameter = 0),
    F32_AND_F16(ROW3, "v_maximumminimum", extreme3, .parameter = 1),
    F32_AND_F16(ROW3, "v_minimummaximum", extreme3, .parameter = 2),
    F32_AND_F16(ROW3, "v_maximum3", extreme3, .parameter = 3),
    ROW2("v_pk_minimum_f16", extreme, F16, PACKED, .parameter = 0),
    ROW2("v_pk_maximum_f16", extreme, F16, PACKED, .parameter = 1),
    ROW3("v_pk_minimum3_f16", extreme3, F16, PACKED, .parameter = 0),
    ROW3("v_pk_maximum3_f16", extreme3, F16, PACKED, .parameter = 3),
    ROW2("v_pk_min_f16", min, F16, PACKED),
    ROW2("v_pk_max_f16", max, F16, PACKED),

    EVERY_WIDTH(ROW1, "v_trunc", round_to_zero),
    EVERY_WIDTH(ROW1, "v_floor", round_down),
    EVERY_WIDTH(ROW1, "v_ceil", round_upward),
    EVERY_WIDTH(ROW1, "v_rndne", round_to_even),
    ROW1("v_fract_f16", fraction_f16, F16, ROUNDS),
    ROW1("v_fract_f32", fraction, F32, ROUNDS),
    ROW1("v_fract_f64", fraction64, F64, ROUNDS),
    {"v_ldexp_f16", scale_f16, F16, {F16, I16}, ROUNDS},
    {"v_ldexp_f32", scale, F32, {F32, B32}, ROUNDS},
    {"v_ldexp_f64", scale64, F64, {F64, B32}, ROUNDS},
    EVERY_WIDTH(ROW1, "v_frexp_mant", mantissa),
    {"v_frexp_exp_i16_f16", exponent, I16, {F16}},
    {"v_frexp_exp_i32_f32", exponent, B32, {F32}},
    {"v_frexp_exp_i32_f64", exponent64, B32, {F64}},

    EVERY_WIDTH(ROW1, "v_rcp", reciprocal, TRANSCENDENTAL),
    EVERY_WIDTH(ROW1, "v_sqrt", square_root, TRANSCENDENTAL),
    EVERY_WIDTH(ROW1, "v_rsq", reciprocal_root, TRANSCENDENTAL),
    F32_AND_F16(ROW1, "v_exp", power_of_two, TRANSCENDENTAL),
    F32_AND_F16(ROW1, "v_log", logarithm, TRANSCENDENTAL),
    F32_AND_F16(ROW1, "v_sin", sine, TRANSCENDENTAL | KEEPS_DENORMALS),
    F32_AND_F16(ROW1, "v_cos", cosine, TRANSCENDENTAL | KEEPS_DENORMALS),

    ROW3("v_cubeid_f32", cube_face, F32),
    ROW3("v_cubesc_f32", cube_s, F32),
    ROW3("v_cubetc_f32", cube_t, F32),
    ROW3("v_cubema_f32", cube_axis, F32),
    {},
};
