// Conversions between number formats.
#include <xmmintrin.h>

#include "elements.h"

// Towards zero and clamped, with NaN as 0.
INLINE i32 to_signed(f64 value, f64 least, f64 most) { return isnan(value) ? 0 : CLAMP(value, least, most); }

INLINE u32 to_unsigned(f64 value, f64 most) { return value > 0 ? MIN(value, most) : 0; }

#define TO_I32(value) to_signed(value, INT32_MIN, INT32_MAX)
#define TO_I16(value) to_signed(value, INT16_MIN, INT16_MAX)
#define TO_SNORM(value) to_signed(rint((value) * 32767.0), -32767, 32767)
#define TO_UNORM(value) to_unsigned(rint((value) * 65535.0), UINT16_MAX)

INLINE u32 pair(u32 low, u32 high) { return (low & 0xffff) | high << 16; }

LANEWISE1(signed_to_float, f32, i32, a)
LANEWISE1(unsigned_to_float, f32, u32, a)
LANEWISE1(signed_to_double, f64, i32, a)
LANEWISE1(unsigned_to_double, f64, u32, a)
LANEWISE1(byte_to_float, f32, u32, (i32)(a >> in->operation->parameter & 0xff))
LANEWISE1(sixteenths_to_float, f32, u32, signed_field(a, 0, 4) / 16.0f)
LANEWISE1(float_to_double, f64, f32, a)
LANEWISE1(double_to_float, f32, f64, a)
UNARY(quieten, u32, isnan(BITS_AS(f32, a)) ? a | 1 << 22 : a)

LANEWISE1(float_to_signed, i32, f32, TO_I32(a))
LANEWISE1(float_to_unsigned, u32, f32, to_unsigned(a, UINT32_MAX))
LANEWISE1(double_to_signed, i32, f64, TO_I32(a))
LANEWISE1(double_to_unsigned, u32, f64, to_unsigned(a, UINT32_MAX))
LANEWISE1(floor_to_signed, i32, f32, TO_I32(floorf(a)))
LANEWISE1(nearest_to_signed, i32, f32, TO_I32(floorf(a + 0.5f)))
LANEWISE1(float_to_i16, i32, f32, TO_I16(a))
LANEWISE1(float_to_u16, u32, f32, to_unsigned(a, UINT16_MAX))
LANEWISE1(float_to_snorm, i32, f32, TO_SNORM(a))
LANEWISE1(float_to_unorm, u32, f32, TO_UNORM(a))

LANEWISE2(floats_to_i16, u32, f32, f32, pair(TO_I16(a), TO_I16(b)))
LANEWISE2(floats_to_u16, u32, f32, f32, pair(to_unsigned(a, UINT16_MAX), to_unsigned(b, UINT16_MAX)))
LANEWISE2(floats_to_snorm, u32, f32, f32, pair(TO_SNORM(a), TO_SNORM(b)))
LANEWISE2(floats_to_unorm, u32, f32, f32, pair(TO_UNORM(a), TO_UNORM(b)))
BINARY(words_to_u16, u32, pair(MIN(a, UINT16_MAX), MIN(b, UINT16_MAX)))
BINARY(words_to_i16, i32, pair(CLAMP(a, INT16_MIN, INT16_MAX), CLAMP(b, INT16_MIN, INT16_MAX)))
UNARY(halves_to_u8, i32, CLAMP((i16)a, 0, 255) | CLAMP(a >> 16, 0, 255) << 8)
LANEWISE3(insert_as_u8, u32, f32, u32, u32,
          (c & ~(0xffu << 8 * (b & 3))) | to_unsigned(rintf(a), UINT8_MAX) << 8 * (b & 3))

TERNARY(shift_to_i8, i32, (u8)CLAMP(a >> (c & 31), -128, 127) | (u8)CLAMP(b >> (c & 31), -128, 127) << 8)
TERNARY(shift_to_u8, i32, CLAMP(a >> (c & 31), 0, 255) | CLAMP(b >> (c & 31), 0, 255) << 8)
LANEWISE2(floats_to_bf16, u32, f32, f32, pair(nearest_bf16(a), nearest_bf16(b)))
UNARY(bf16_to_float, u32, a << 16)

HANDLER(floats_to_f16) {
    row low, high;
    stage_source(wave, &in->sources[0], low);
    stage_source(wave, &in->sources[1], high);
    struct instruction half = *in;
    half.result.type = F16;
    half.result.clears_other_half = false;
    stage_result(wave, &half, low);
    half.result.high = true;
    stage_result(wave, &half, high);
}

HANDLER(floats_to_f16_towards_zero) {
    _MM_SET_ROUNDING_MODE(_MM_ROUND_TOWARD_ZERO);
    floats_to_f16(wave, in);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
}

const struct operation VARIANT(conversion_operations)[] = {
    {"v_cvt_f32_i32", signed_to_float, F32, {B32}, ROUNDS},
    {"v_cvt_f32_u32", unsigned_to_float, F32, {B32}, ROUNDS},
    {"v_cvt_f16_i16", signed_to_float, F16, {I16}, ROUNDS},
    {"v_cvt_f16_u16", signed_to_float, F16, {U16}, ROUNDS},
    {"v_cvt_f64_i32", signed_to_double, F64, {B32}},
    {"v_cvt_f64_u32", unsigned_to_double, F64, {B32}},
    {"v_cvt_f32_ubyte0", byte_to_float, F32, {B32}, .parameter = 0},
    {"v_cvt_f32_ubyte1", byte_to_float, F32, {B32}, .parameter = 8},
    {"v_cvt_f32_ubyte2", byte_to_float, F32, {B32}, .parameter = 16},
    {"v_cvt_f32_ubyte3", byte_to_float, F32, {B32}, .parameter = 24},
    {"v_cvt_off_f32_i4", sixteenths_to_float, F32, {B32}},

    {"v_cvt_f32_f16", quieten, F32, {F16}},
    {"v_cvt_f16_f32", quieten, F16, {F32}, ROUNDS},
    {"v_cvt_f64_f32", float_to_double, F64, {F32}},
    {"v_cvt_f32_f64", double_to_float, F32, {F64}, ROUNDS_AS_F64}, // the mode that LLVM sets for it
    {"v_cvt_f32_bf16", bf16_to_float, B32, {F16_BITS}},
    {"v_cvt_pk_bf16_f32", floats_to_bf16, B32, {F32, F32}},
    {"v_cvt_pk_f16_f32", floats_to_f16, B32, {F32, F32}, ROUNDS},
    {"v_cvt_pk_rtz_f16_f32", floats_to_f16_towards_zero, B32, {F32, F32}},

    {"v_cvt_i32_f32", float_to_signed, B32, {F32}},
    {"v_cvt_u32_f32", float_to_unsigned, B32, {F32}},
    {"v_cvt_i32_f64", double_to_signed, B32, {F64}},
    {"v_cvt_u32_f64", double_to_unsigned, B32, {F64}},
    {"v_cvt_floor_i32_f32", floor_to_signed, B32, {F32}},
    {"v_cvt_nearest_i32_f32", nearest_to_signed, B32, {F32}},
    {"v_cvt_i16_f16", float_to_i16, I16, {F16}},
    {"v_cvt_u16_f16", float_to_u16, U16, {F16}},
    {"v_cvt_norm_i16_f16", float_to_snorm, I16, {F16}},
    {"v_cvt_norm_u16_f16", float_to_unorm, U16, {F16}},

    {"v_cvt_pk_i16_f32", floats_to_i16, B32, {F32, F32}},
    {"v_cvt_pk_u16_f32", floats_to_u16, B32, {F32, F32}},
    {"v_cvt_pk_norm_i16_f32", floats_to_snorm, B32, {F32, F32}},
    {"v_cvt_pk_norm_u16_f32", floats_to_unorm, B32, {F32, F32}},
    {"v_cvt_pk_norm_i16_f16", floats_to_snorm, B32, {F16, F16}},
    {"v_cvt_pk_norm_u16_f16", floats_to_unorm, B32, {F16, F16}},
    ROW2("v_cvt_pk_u16_u32", words_to_u16, B32),
    ROW2("v_cvt_pk_i16_i32", words_to_i16, B32),
    {"v_ashr_pk_i8_i32", shift_to_i8, U16, {B32, B32, B32}},
    {"v_ashr_pk_u8_i32", shift_to_u8, U16, {B32, B32, B32}},
    {"v_sat_pk_u8_i16", halves_to_u8, U16, {B32}},
    {"v_cvt_pk_u8_f32", insert_as_u8, B32, {F32, B32, B32}},
    {},
};
