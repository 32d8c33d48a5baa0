// The 8-bit floats: fp8 has four bits of exponent, and bf8 has five.
#include "elements.h"

struct small_float small_format(const struct wave *wave, bool is_bf8) {
    // CDNA3 has its own pair of formats, with no infinity and with a NaN in the place of -0.
    bool is_own = wave_target(wave)->isa == GFX942;
    return (struct small_float){
        .fraction_bits = is_bf8 ? 2 : 3,
        .bias = (is_bf8 ? 15 : 7) + is_own,
        .largest = is_own   ? 0x7f
                   : is_bf8 ? 0x7b
                            : 0x7e,
        .nan = is_own ? 0x80 : 0x7f,
    };
}

static bool has_infinity(struct small_float format) { return format.largest < 0x7e; }

f32 from_small_float(struct small_float format, u8 bits) {
    u32 magnitude = bits & 0x7f, exponent = magnitude >> format.fraction_bits;
    u32 significand = field(magnitude, 0, format.fraction_bits) | (exponent != 0) << format.fraction_bits;
    f32 value = ldexpf(significand, (int)MAX(exponent, 1) - format.bias - format.fraction_bits);
    if (magnitude > format.largest || bits == format.nan)
        value = has_infinity(format) && magnitude == format.largest + 1u ? INFINITY : NAN;
    return bits & 0x80 ? -value : value;
}

// To nearest even. What is too large becomes the largest number only in the mode that says so for f16.
static u32 to_small_float(const struct wave *wave, struct small_float format, f32 value) {
    u32 sign = signbit(value) ? 0x80 : 0, too_large = has_infinity(format) ? format.largest + 1 : format.nan;
    if (!isfinite(value))
        return sign | (isnan(value) ? format.nan : too_large);
    int exponent = MAX((int)field(BITS_AS(u32, value), 23, 8) - 127, 1 - format.bias);
    u32 significand = rint(ldexp(fabs(value), format.fraction_bits - exponent));
    u32 magnitude = ((exponent + format.bias - 1) << format.fraction_bits) + significand;
    if (magnitude > format.largest)
        return sign | (wave->mode & MODE_F16_SATURATES ? format.largest : too_large);
    return (sign | magnitude) == format.nan ? 0 : sign | magnitude;
}

// The parameter has a bit for each source, or for the result, that is bf8.
#define FORMAT(bit) small_format(wave, field(in->operation->parameter, bit, 1))

INLINE u64 widened(struct small_float format, u8 bits) {
    return BITS_AS(u32, from_small_float(format, bits));
}

static f32 dot_product(const struct wave *wave, const struct instruction *in, u32 a, u32 b, f32 sum) {
    for (int bit = 0; bit < 32; bit += 8)
        sum += from_small_float(FORMAT(0), a >> bit) * from_small_float(FORMAT(1), b >> bit);
    return sum;
}

UNARY(widen_one, u32, widened(FORMAT(0), a >> 8 * in->immediate))
LANEWISE1(widen_two, u64, u32, widened(FORMAT(0), a) | widened(FORMAT(0), a >> 8) << 32)
LANEWISE2(narrow_two, u32, f32, f32,
          to_small_float(wave, FORMAT(0), a) | to_small_float(wave, FORMAT(0), b) << 8)
LANEWISE3(dot4, f32, u32, u32, f32, dot_product(wave, in, a, b, c))

#define CONVERSIONS(name, is_bf8)                                                                            \
    {"v_cvt_f32_" name, widen_one, F32, {B32}, SELECTS_BYTE, is_bf8},                                        \
        {"v_cvt_pk_f32_" name, widen_two, B64, {U16}, .parameter = is_bf8}, {                                \
        "v_cvt_pk_" name "_f32", narrow_two, U16, {F32, F32}, .parameter = is_bf8                            \
    }

const struct operation VARIANT(small_float_operations)[] = {
    CONVERSIONS("fp8", false),
    CONVERSIONS("bf8", true),
    {"v_dot4_f32_fp8_fp8", dot4, F32, {B32, B32, F32}, .parameter = 0},
    {"v_dot4_f32_bf8_fp8", dot4, F32, {B32, B32, F32}, .parameter = 1},
    {"v_dot4_f32_fp8_bf8", dot4, F32, {B32, B32, F32}, .parameter = 2},
    {"v_dot4_f32_bf8_bf8", dot4, F32, {B32, B32, F32}, .parameter = 3},
    {},
};
