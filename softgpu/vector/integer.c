// Integer arithmetic. The 16-bit and packed forms share the 32-bit handlers, since their operands arrive
// widened and their results are cut, or clamped, on the way out.
#include "lanes.h"

#define add_clamped __builtin_elementwise_add_sat
#define subtract_clamped __builtin_elementwise_sub_sat

INLINE u64 u24(u32 value) { return value & 0xffffff; }

INLINE i64 i24(u32 value) { return (i32)(value << 8) >> 8; }

INLINE u32 clamp_unsigned(u64 value) { return MIN(value, UINT32_MAX); }

INLINE i32 clamp_signed(i64 value) { return CLAMP(value, INT32_MIN, INT32_MAX); }

BINARY(add, u32, a + b)
BINARY(subtract, u32, a - b)
BINARY(subtract_reversed, u32, b - a)
BINARY(add_unsigned_clamped, u32, add_clamped(a, b))
BINARY(add_signed_clamped, i32, add_clamped(a, b))
BINARY(subtract_unsigned_clamped, u32, subtract_clamped(a, b))
BINARY(subtract_signed_clamped, i32, subtract_clamped(a, b))
BINARY(subtract_reversed_clamped, u32, subtract_clamped(b, a))
TERNARY(add3, u32, a + b + c)
TERNARY(xor_add, u32, (a ^ b) + c)
TERNARY(shift_add, u32, (a << (b & 31)) + c)
LANEWISE3(shift_add64, u64, u64, u32, u64, (a << (b & 7)) + c)
TERNARY(add_shift, u32, (a + b) << (c & 31))

BINARY(multiply, u32, a *b)
BINARY(multiply_high_unsigned, u32, (u64)a *b >> 32)
BINARY(multiply_high_signed, i32, (i64)a *b >> 32)
BINARY(multiply_u24, u32, u24(a) * u24(b))
BINARY(multiply_i24, u32, i24(a) * i24(b))
BINARY(multiply_u24_clamped, u32, clamp_unsigned(u24(a) * u24(b)))
BINARY(multiply_i24_clamped, u32, clamp_signed(i24(a) * i24(b)))
BINARY(multiply_high_u24, u32, u24(a) * u24(b) >> 32)
BINARY(multiply_high_i24, u32, i24(a) * i24(b) >> 32)
TERNARY(mad, u32, a *b + c)
TERNARY(mad_unsigned_clamped, u32, clamp_unsigned((u64)a *b + c))
TERNARY(mad_signed_clamped, i32, clamp_signed((i64)a *b + c))
TERNARY(mad_u24, u32, u24(a) * u24(b) + c)
TERNARY(mad_i24, u32, i24(a) * i24(b) + c)
TERNARY(mad_u24_clamped, u32, clamp_unsigned(u24(a) * u24(b) + c))
TERNARY(mad_i24_clamped, i32, clamp_signed(i24(a) * i24(b) + c))

#define ORDERING_HANDLERS(type)                                                                              \
    BINARY(min_##type, type, MIN(a, b))                                                                      \
    BINARY(max_##type, type, MAX(a, b))                                                                      \
    TERNARY(min3_##type, type, MIN(MIN(a, b), c))                                                            \
    TERNARY(max3_##type, type, MAX(MAX(a, b), c))                                                            \
    TERNARY(median_##type, type, MAX(MIN(a, b), MIN(MAX(a, b), c)))                                          \
    TERNARY(min_of_max_##type, type, MIN(MAX(a, b), c))                                                      \
    TERNARY(max_of_min_##type, type, MAX(MIN(a, b), c))
ORDERING_HANDLERS(u32)
ORDERING_HANDLERS(i32)

INLINE void add_with_carries(struct wave *wave, const struct instruction *in, int first, bool subtracts) {
    SOURCE(u32, a, first);
    SOURCE(u32, b, 1 - first);
    u32 carries_in = in->sources[2].kind ? mask_source(wave, &in->sources[2]) : 0;
    row results, carries;
    EACH_LANE {
        u32 carry = carries_in >> lane & 1, partial = subtracts ? a[lane] - b[lane] : a[lane] + b[lane];
        results[lane] = subtracts ? partial - carry : partial + carry;
        carries[lane] = subtracts ? (a[lane] < b[lane]) | (partial < carry)
                                  : (partial < a[lane]) | (results[lane] < carry);
    }
    if (in->clamp)
        EACH_LANE results[lane] = !carries[lane] ? results[lane] : subtracts ? 0 : UINT32_MAX;
    write_result(wave, in, sizeof(u32), results);
    write_mask(wave, in, ballot(carries));
}

HANDLER(add_carrying) { add_with_carries(wave, in, 0, false); }

HANDLER(subtract_borrowing) { add_with_carries(wave, in, 0, true); }

HANDLER(subtract_reversed_borrowing) { add_with_carries(wave, in, 1, true); }

// The mask gets bit 64 of the exact sum.
#define WIDE_MAD(name, narrow, wide, bit_64)                                                                 \
    HANDLER(name) {                                                                                          \
        SOURCE(narrow, a, 0);                                                                                \
        SOURCE(narrow, b, 1);                                                                                \
        SOURCE(wide, c, 2);                                                                                  \
        LANE_ARRAY(wide, results);                                                                           \
        row carries;                                                                                         \
        EACH_LANE {                                                                                          \
            wide product = (wide)a[lane] * b[lane], sum = product + c[lane];                                 \
            [[maybe_unused]] wide clamped = add_clamped(product, c[lane]);                                   \
            results[lane] = in->clamp ? clamped : sum;                                                       \
            carries[lane] = bit_64;                                                                          \
        }                                                                                                    \
        write_result(wave, in, sizeof(wide), results);                                                       \
        write_mask(wave, in, ballot(carries));                                                               \
    }
WIDE_MAD(mad_u64, u32, u64, sum < product)
WIDE_MAD(mad_i64, i32, i64, clamped < 0)

INLINE u32 distance(u32 a, u32 b) { return a > b ? a - b : b - a; }

// With `masked`, a reference byte of zero does not count.
INLINE u32 byte_distances(u32 a, u32 reference, bool masked) {
    u32 sum = 0;
    for (int bit = 0; bit < 32; bit += 8)
        if (!masked || field(reference, bit, 8))
            sum += distance(field(a, bit, 8), field(reference, bit, 8));
    return sum;
}

INLINE u32 accumulate(const struct instruction *in, u32 a, u32 b) {
    return in->clamp ? add_clamped(a, b) : a + b;
}

INLINE u32 byte_averages(u32 a, u32 b, u32 round_up) {
    u32 result = 0;
    for (int bit = 0; bit < 32; bit += 8)
        result |= (field(a, bit, 8) + field(b, bit, 8) + field(round_up, bit, 1)) >> 1 << bit;
    return result;
}

static u64 sliding_distances(const struct instruction *in, u64 window, u32 reference, u64 sums) {
    u64 result = 0;
    for (int i = 0; i < 4; i++) {
        u64 sum =
            byte_distances(window >> 8 * i, reference, in->operation->parameter) + field(sums, 16 * i, 16);
        result |= (in->clamp ? MIN(sum, UINT16_MAX) : (u16)sum) << 16 * i;
    }
    return result;
}

TERNARY(sad_u8, u32, accumulate(in, byte_distances(a, b, false), c))
TERNARY(sad_high_u8, u32, accumulate(in, byte_distances(a, b, false) << 16, c))
TERNARY(masked_sad_u8, u32, accumulate(in, byte_distances(a, b, true), c))
TERNARY(sad_u16, u32, accumulate(in, distance(a & 0xffff, b & 0xffff) + distance(a >> 16, b >> 16), c))
TERNARY(sad_u32, u32, accumulate(in, distance(a, b), c))
TERNARY(average_u8, u32, byte_averages(a, b, c))
LANEWISE3(sliding_sad, u64, u64, u32, u64, sliding_distances(in, a, b, c))

HANDLER(sliding_masked_sad_u32) {
    SOURCE(u64, window, 0);
    SOURCE(u32, reference, 1);
    row results[4];
    for (int i = 0; i < 4; i++) {
        const struct operand *sums = &in->sources[2];
        EACH_LANE
        results[i][lane] =
            accumulate(in, byte_distances(window[lane] >> 8 * i, reference[lane], true),
                       sums->kind == VGPR ? wave->vgpr[sums->index + i][lane] : scalar32(wave, sums));
    }
    for (int i = 0; i < 4; i++)
        write_lanes(wave->vgpr[in->result.index + i], results[i], active_lanes(wave));
}

#define ORDERING_ROWS(suffix, handlers, type)                                                                \
    ROW2("v_min_" suffix, min_##handlers, type), ROW2("v_max_" suffix, max_##handlers, type),                \
        ROW3("v_min3_" suffix, min3_##handlers, type), ROW3("v_max3_" suffix, max3_##handlers, type),        \
        ROW3("v_med3_" suffix, median_##handlers, type)

const struct operation VARIANT(integer_operations)[] = {
    ROW2("v_add_nc_u32", add, B32, .saturating = add_unsigned_clamped),
    ROW2("v_add_nc_i32", add, B32, .saturating = add_signed_clamped),
    ROW2("v_sub_nc_u32", subtract, B32, .saturating = subtract_unsigned_clamped),
    ROW2("v_sub_nc_i32", subtract, B32, .saturating = subtract_signed_clamped),
    ROW2("v_subrev_nc_u32", subtract_reversed, B32, .saturating = subtract_reversed_clamped),
    ROW2("v_add_co_u32", add_carrying, B32, WRITES_MASK),
    ROW2("v_sub_co_u32", subtract_borrowing, B32, WRITES_MASK),
    ROW2("v_subrev_co_u32", subtract_reversed_borrowing, B32, WRITES_MASK),
    {"v_add_co_ci_u32", add_carrying, B32, {B32, B32, MASK}, WRITES_MASK},
    {"v_sub_co_ci_u32", subtract_borrowing, B32, {B32, B32, MASK}, WRITES_MASK},
    {"v_subrev_co_ci_u32", subtract_reversed_borrowing, B32, {B32, B32, MASK}, WRITES_MASK},
    ROW3("v_add3_u32", add3, B32),
    ROW3("v_xad_u32", xor_add, B32),
    ROW3("v_lshl_add_u32", shift_add, B32),
    {"v_lshl_add_u64", shift_add64, B64, {B64, B32, B64}},
    ROW3("v_add_lshl_u32", add_shift, B32),

    ROW2("v_mul_lo_u32", multiply, B32),
    ROW2("v_mul_hi_u32", multiply_high_unsigned, B32),
    ROW2("v_mul_hi_i32", multiply_high_signed, B32),
    ROW2("v_mul_u32_u24", multiply_u24, B32, .saturating = multiply_u24_clamped),
    ROW2("v_mul_i32_i24", multiply_i24, B32, .saturating = multiply_i24_clamped),
    ROW2("v_mul_hi_u32_u24", multiply_high_u24, B32),
    ROW2("v_mul_hi_i32_i24", multiply_high_i24, B32),
    ROW3("v_mad_u32_u24", mad_u24, B32, .saturating = mad_u24_clamped),
    ROW3("v_mad_i32_i24", mad_i24, B32, .saturating = mad_i24_clamped),
    {"v_mad_u32_u16", mad, B32, {U16, U16, B32}, .saturating = mad_unsigned_clamped},
    {"v_mad_i32_i16", mad, B32, {I16, I16, B32}, .saturating = mad_signed_clamped},
    {"v_mad_u64_u32", mad_u64, B64, {B32, B32, B64}, WRITES_MASK},
    {"v_mad_i64_i32", mad_i64, I64, {B32, B32, I64}, WRITES_MASK},

    ORDERING_ROWS("u32", u32, B32),
    ORDERING_ROWS("i32", i32, B32),
    ORDERING_ROWS("u16", u32, U16),
    ORDERING_ROWS("i16", i32, I16),
    ROW3("v_maxmin_u32", min_of_max_u32, B32),
    ROW3("v_maxmin_i32", min_of_max_i32, B32),
    ROW3("v_minmax_u32", max_of_min_u32, B32),
    ROW3("v_minmax_i32", max_of_min_i32, B32),

    ROW2("v_add_nc_u16", add, U16),
    ROW2("v_add_nc_i16", add, I16),
    ROW2("v_sub_nc_u16", subtract, U16, .saturating = subtract_unsigned_clamped),
    ROW2("v_sub_nc_i16", subtract, I16),
    ROW2("v_subrev_nc_u16", subtract_reversed, U16, .saturating = subtract_reversed_clamped),
    ROW2("v_mul_lo_u16", multiply, U16),
    ROW3("v_mad_u16", mad, U16),
    ROW3("v_mad_i16", mad, I16),
    ROW2("v_pk_add_u16", add, U16, PACKED),
    ROW2("v_pk_add_i16", add, I16, PACKED),
    ROW2("v_pk_sub_u16", subtract, U16, PACKED, .saturating = subtract_unsigned_clamped),
    ROW2("v_pk_sub_i16", subtract, I16, PACKED),
    ROW2("v_pk_mul_lo_u16", multiply, U16, PACKED),
    ROW3("v_pk_mad_u16", mad, U16, PACKED),
    ROW3("v_pk_mad_i16", mad, I16, PACKED),
    ROW2("v_pk_min_u16", min_u32, U16, PACKED),
    ROW2("v_pk_min_i16", min_i32, I16, PACKED),
    ROW2("v_pk_max_u16", max_u32, U16, PACKED),
    ROW2("v_pk_max_i16", max_i32, I16, PACKED),

    ROW3("v_sad_u8", sad_u8, B32),
    ROW3("v_sad_hi_u8", sad_high_u8, B32),
    ROW3("v_msad_u8", masked_sad_u8, B32),
    ROW3("v_sad_u16", sad_u16, B32),
    ROW3("v_sad_u32", sad_u32, B32),
    ROW3("v_lerp_u8", average_u8, B32),
    {"v_qsad_pk_u16_u8", sliding_sad, B64, {B64, B32, B64}, .parameter = false},
    {"v_mqsad_pk_u16_u8", sliding_sad, B64, {B64, B32, B64}, .parameter = true},
    {"v_mqsad_u32_u8", sliding_masked_sad_u32, B128, {B64, B32, B128}},
    {},
};
