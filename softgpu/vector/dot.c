// Dot products.
#include "elements.h"

INLINE i32 sum_of_products(u32 a, u32 b, unsigned width, u32 signs) {
    i32 sum = 0;
#pragma clang loop unroll(full)
    for (unsigned i = 0; i < 32 / width; i++)
        sum += unpack_integer(a, i, width, signs & 1) * unpack_integer(b, i, width, signs & 2);
    return sum;
}

#define ADD_MAYBE_CLAMPED(a, b) (in->clamp ? __builtin_elementwise_add_sat(a, b) : (a) + (b))
enum { BOTH_SIGNED = 3 };
TERNARY(dot4_mixed, i32, ADD_MAYBE_CLAMPED(sum_of_products(a, b, 8, in->immediate), c))
TERNARY(dot8_mixed, i32, ADD_MAYBE_CLAMPED(sum_of_products(a, b, 4, in->immediate), c))
TERNARY(dot4_signed, i32, ADD_MAYBE_CLAMPED(sum_of_products(a, b, 8, BOTH_SIGNED), c))
TERNARY(dot8_signed, i32, ADD_MAYBE_CLAMPED(sum_of_products(a, b, 4, BOTH_SIGNED), c))
TERNARY(dot4_unsigned, u32, ADD_MAYBE_CLAMPED((u32)sum_of_products(a, b, 8, 0), c))
TERNARY(dot8_unsigned, u32, ADD_MAYBE_CLAMPED((u32)sum_of_products(a, b, 4, 0), c))

INLINE u32 dot_of_halves(const struct instruction *in, u32 a, u32 b, i64 sum, bool is_signed) {
    for (int i = 0; i < 2; i++)
        sum += (i64)unpack_integer(a, i, 16, is_signed) * unpack_integer(b, i, 16, is_signed);
    return !in->clamp ? sum : is_signed ? CLAMP(sum, INT32_MIN, INT32_MAX) : MIN(sum, UINT32_MAX);
}

TERNARY(dot2_signed, i32, dot_of_halves(in, a, b, c, true))
TERNARY(dot2_unsigned, u32, dot_of_halves(in, a, b, c, false))

HANDLER(dot2) {
    SOURCE(u32, a, 0);
    SOURCE(u32, b, 1);
    LANE_ARRAY(f32, sums);
    stage_source(wave, &in->sources[2], (u32 *)sums);
    bool is_bf16 = in->sources[0].type == BF16X2, sums_bf16 = in->result.type == U16;
    if (sums_bf16)
        unpack_floats((u32 *)sums, false, true, sums);
    for (int upper = 0; upper < 2; upper++) {
        LANE_ARRAY(f32, x);
        LANE_ARRAY(f32, y);
        unpack_floats(a, upper, is_bf16, x);
        unpack_floats(b, upper, is_bf16, y);
        EACH_LANE sums[lane] += x[lane] * y[lane];
    }
    if (sums_bf16)
        EACH_LANE((u32 *)sums)[lane] = nearest_bf16(sums[lane]);
    write_result(wave, in, sizeof(f32), sums);
}

const struct operation VARIANT(dot_operations)[] = {
    ROW3("v_dot4_i32_iu8", dot4_mixed, B32),
    ROW3("v_dot8_i32_iu4", dot8_mixed, B32),
    ROW3("v_dot4_i32_i8", dot4_signed, B32),
    ROW3("v_dot8_i32_i4", dot8_signed, B32),
    ROW3("v_dot4c_i32_i8", dot4_signed, B32, ACCUMULATES),
    ROW3("v_dot8c_i32_i4", dot8_signed, B32, ACCUMULATES),
    {"v_dot2_i32_i16", dot2_signed, B32, {INTEGERS16X2, INTEGERS16X2, B32}},
    {"v_dot2c_i32_i16", dot2_signed, B32, {INTEGERS16X2, INTEGERS16X2, B32}, ACCUMULATES},
    {"v_dot2_u32_u16", dot2_unsigned, B32, {INTEGERS16X2, INTEGERS16X2, B32}},
    ROW3("v_dot4_u32_u8", dot4_unsigned, B32),
    ROW3("v_dot8_u32_u4", dot8_unsigned, B32),
    {"v_dot2_f32_f16", dot2, F32, {F16X2, F16X2, F32}},
    {"v_dot2_f32_bf16", dot2, F32, {BF16X2, BF16X2, F32}},
    {"v_dot2acc_f32_f16", dot2, F32, {F16X2, F16X2, F32}, ACCUMULATES},
    {"v_dot2acc_f32_bf16", dot2, F32, {BF16X2, BF16X2, F32}, ACCUMULATES},
    {"v_dot2_f16_f16", dot2, F16, {F16X2, F16X2, F16}},
    {"v_dot2_bf16_bf16", dot2, U16, {BF16X2, BF16X2, U16}},
    {},
};
