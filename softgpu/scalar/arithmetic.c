// The scalar ALU.
#include "tables.h"
#include "wave/wave.h"

#define SCC (wave->sgpr[SGPR_SCC])

INLINE void write_u32(struct wave *wave, const struct instruction *in, u32 value) {
    wave->sgpr[in->result.index] = value;
}

INLINE void write_u64(struct wave *wave, const struct instruction *in, u64 value) {
    set_sgpr_pair(wave, in->result.index, value);
}

// The value of an operand whose width only the table knows.
INLINE u64 read_any(const struct wave *wave, const struct operand *operand) {
    return operand->type == B32 ? scalar32(wave, operand) : scalar64(wave, operand);
}

INLINE void write_any(struct wave *wave, const struct instruction *in, u64 value) {
    in->result.type == B32 ? write_u32(wave, in, value) : write_u64(wave, in, value);
}

// Defines a handler that computes `result` from the sources a and b, and then does `after`.
#define SCALAR_THEN(name, result_type, source_type, expression, after)                                       \
    static void name(struct wave *wave, const struct instruction *in) {                                      \
        [[maybe_unused]] source_type a = scalar64(wave, &in->sources[0]);                                    \
        [[maybe_unused]] source_type b = scalar64(wave, &in->sources[1]);                                    \
        result_type result = (expression);                                                                   \
        after;                                                                                               \
        write_##result_type(wave, in, result);                                                               \
    }
#define SCALAR(name, result_type, source_type, expression)                                                   \
    SCALAR_THEN(name, result_type, source_type, expression, )
#define SCALAR_TESTED(name, result_type, source_type, expression)                                            \
    SCALAR_THEN(name, result_type, source_type, expression, SCC = result != 0)

static u64 low_bits(unsigned count) { return count >= 64 ? UINT64_MAX : (1ull << count) - 1; }

static u64 signed_low_bits(i64 value, unsigned count) {
    return count == 0 ? 0 : count >= 64 ? value : (i64)((u64)value << (64 - count)) >> (64 - count);
}

static u64 doubled_bits(u32 value) {
    u64 result = 0;
    for (int i = 0; i < 32; i++)
        result |= (u64)field(value, i, 1) * 3 << 2 * i;
    return result;
}

// For each four bits with any bit on, `ones` in the result, every `step` bits.
static u64 any_in_quads(u64 value, unsigned step, u64 ones) {
    u64 result = 0;
    for (int i = 0; i < 16; i++)
        result |= field(value, 4 * i, 4) ? ones << step * i : 0;
    return result;
}

static u32 magnitude(i32 value) { return value < 0 ? -(u32)value : (u32)value; }

SCALAR(move32, u32, u32, a)
SCALAR(move64, u64, u64, a)
SCALAR(move_if32, u32, u32, SCC ? a : wave->sgpr[in->result.index])
SCALAR(move_if64, u64, u64, SCC ? a : sgpr_pair(wave, in->result.index))
SCALAR(select32, u32, u32, SCC ? a : b)
SCALAR(select64, u64, u64, SCC ? a : b)
SCALAR(extend8, u32, i8, a)
SCALAR(extend16, u32, i16, a)
SCALAR(pack_ll, u32, u32, (a & 0xffff) | b << 16)
SCALAR(pack_lh, u32, u32, (a & 0xffff) | (b & 0xffff0000))
SCALAR(pack_hl, u32, u32, a >> 16 | b << 16)
SCALAR(pack_hh, u32, u32, a >> 16 | (b & 0xffff0000))

SCALAR_THEN(add_unsigned, u32, u32, a + b, SCC = result < a)
SCALAR_THEN(subtract_unsigned, u32, u32, a - b, SCC = b > a)
SCALAR_THEN(add_signed, u32, i32, a + b, SCC = (i64)a + b != (i32)result)
SCALAR_THEN(subtract_signed, u32, i32, a - b, SCC = (i64)a - b != (i32)result)
SCALAR_THEN(add_with_carry, u32, u32, a + b + SCC, SCC = ((u64)a + b + SCC) >> 32)
SCALAR_THEN(subtract_with_borrow, u32, u32, a - b - SCC, SCC = (u64)b + SCC > a)
SCALAR_THEN(shift_and_add, u32, u32, (a << in->operation->parameter) + b,
            SCC = ((u64)a << in->operation->parameter) + b > UINT32_MAX)
SCALAR_THEN(min_signed, u32, i32, MIN(a, b), SCC = a < b)
SCALAR_THEN(min_unsigned, u32, u32, MIN(a, b), SCC = a < b)
SCALAR_THEN(max_signed, u32, i32, MAX(a, b), SCC = a >= b)
SCALAR_THEN(max_unsigned, u32, u32, MAX(a, b), SCC = a >= b)
SCALAR_TESTED(absolute, u32, i32, magnitude(a))
SCALAR_TESTED(absolute_difference, u32, i32, magnitude(a - b))
SCALAR(multiply, u32, u32, a *b)
SCALAR(add64, u64, u64, a + b)
SCALAR(subtract64, u64, u64, a - b)
SCALAR(multiply64, u64, u64, a *b)
SCALAR(multiply_high_unsigned, u32, u32, (u64)a *b >> 32)
SCALAR(multiply_high_signed, u32, i32, (i64)a *b >> 32)

SCALAR_TESTED(shift_left32, u32, u32, a << (b & 31))
SCALAR_TESTED(shift_left64, u64, u64, a << (b & 63))
SCALAR_TESTED(shift_right32, u32, u32, a >> (b & 31))
SCALAR_TESTED(shift_right64, u64, u64, a >> (b & 63))
SCALAR_TESTED(shift_signed32, u32, i32, a >> (b & 31))
SCALAR_TESTED(shift_signed64, u64, i64, a >> (b & 63))
SCALAR_TESTED(extract32, u32, u32, a >> (b & 31) & low_bits(field(b, 16, 7)))
SCALAR_TESTED(extract64, u64, u64, a >> (b & 63) & low_bits(field(b, 16, 7)))
SCALAR_TESTED(extract_signed32, u32, i32, signed_low_bits(a >> (b & 31), field(b, 16, 7)))
SCALAR_TESTED(extract_signed64, u64, i64, signed_low_bits(a >> (b & 63), field(b, 16, 7)))
SCALAR(make_mask32, u32, u32, low_bits(a & 31) << (b & 31))
SCALAR(make_mask64, u64, u32, low_bits(a & 63) << (b & 63))

SCALAR_TESTED(not32, u32, u32, ~a)
SCALAR_TESTED(not64, u64, u64, ~a)
SCALAR(reverse32, u32, u32, __builtin_bitreverse32(a))
SCALAR(reverse64, u64, u64, __builtin_bitreverse64(a))
SCALAR(trailing_zeros32, u32, u32, __builtin_ctzg(a, -1))
SCALAR(trailing_zeros64, u32, u64, __builtin_ctzg(a, -1))
SCALAR(trailing_ones32, u32, u32, __builtin_ctzg(~a, -1))
SCALAR(trailing_ones64, u32, u64, __builtin_ctzg(~a, -1))
SCALAR(leading_zeros32, u32, u32, __builtin_clzg(a, -1))
SCALAR(leading_zeros64, u32, u64, __builtin_clzg(a, -1))
SCALAR(leading_signs32, u32, i32, __builtin_clzg((u32)(a ^ a >> 31), -1))
SCALAR(leading_signs64, u32, i64, __builtin_clzg((u64)(a ^ a >> 63), -1))
SCALAR_TESTED(count_ones32, u32, u32, __builtin_popcountg(a))
SCALAR_TESTED(count_ones64, u32, u64, __builtin_popcountg(a))
SCALAR_TESTED(count_zeros32, u32, u32, __builtin_popcountg(~a))
SCALAR_TESTED(count_zeros64, u32, u64, __builtin_popcountg(~a))
SCALAR(clear_bit32, u32, u32, wave->sgpr[in->result.index] & ~(1u << (a & 31)))
SCALAR(clear_bit64, u64, u32, sgpr_pair(wave, in->result.index) & ~(1ull << (a & 63)))
SCALAR(set_bit32, u32, u32, wave->sgpr[in->result.index] | 1u << (a & 31))
SCALAR(set_bit64, u64, u32, sgpr_pair(wave, in->result.index) | 1ull << (a & 63))
SCALAR(replicate_bits, u64, u32, doubled_bits(a))
SCALAR_TESTED(quad_mask32, u32, u32, any_in_quads(a, 1, 1))
SCALAR_TESTED(quad_mask64, u64, u64, any_in_quads(a, 1, 1))
SCALAR_TESTED(whole_quads32, u32, u32, any_in_quads(a, 4, 15))
SCALAR_TESTED(whole_quads64, u64, u64, any_in_quads(a, 4, 15))

// A bitwise operation's parameter is its truth table: its result for these two values.
enum { A = 0b1100, B = 0b1010, WRITES_NEW_EXEC = 1 << 4 };

INLINE u64 by_truth_table(const struct instruction *in, u64 a, u64 b) {
    u32 table = in->operation->parameter;
    return (-(u64)field(table, 0, 1) & ~a & ~b) | (-(u64)field(table, 1, 1) & ~a & b) |
           (-(u64)field(table, 2, 1) & a & ~b) | (-(u64)field(table, 3, 1) & a & b);
}

SCALAR_TESTED(bitwise32, u32, u32, by_truth_table(in, a, b))
SCALAR_TESTED(bitwise64, u64, u64, by_truth_table(in, a, b))

static void update_exec(struct wave *wave, const struct instruction *in) {
    u64 before = sgpr_pair(wave, SGPR_EXEC);
    u64 after = by_truth_table(in, read_any(wave, &in->sources[0]), before);
    if (in->result.type == B32)
        after = wave->sgpr[SGPR_EXEC] = after;
    else
        set_sgpr_pair(wave, SGPR_EXEC, after);
    write_any(wave, in, in->operation->parameter & WRITES_NEW_EXEC ? after : before);
    SCC = after != 0;
}

// A comparison's parameter holds the outcomes for which it is true.
enum { LESS = 1, EQUAL = 2, GREATER = 4 };

#define COMPARE(name, type)                                                                                  \
    static void name(struct wave *wave, const struct instruction *in) {                                      \
        type a = scalar64(wave, &in->sources[0]), b = scalar64(wave, &in->sources[1]);                       \
        SCC = in->operation->parameter >> ((a >= b) + (a > b)) & 1;                                          \
    }
COMPARE(compare_signed, i32)
COMPARE(compare_unsigned, u32)
COMPARE(compare64, u64)

static void test_bit(struct wave *wave, const struct instruction *in) {
    unsigned bit = scalar32(wave, &in->sources[1]) & (in->sources[0].type == B32 ? 31 : 63);
    SCC = field(read_any(wave, &in->sources[0]), bit, 1) == in->operation->parameter;
}

enum { RELATIVE_SOURCE = 1, RELATIVE_RESULT = 2 };

static void move_relative(struct wave *wave, const struct instruction *in) {
    u32 m0 = wave->sgpr[SGPR_M0], which = in->operation->parameter;
    bool both = which == (RELATIVE_SOURCE | RELATIVE_RESULT);
    u64 from = in->sources[0].index + (u64)(both ? field(m0, 0, 10) : which & RELATIVE_SOURCE ? m0 : 0);
    u64 to = in->result.index + (u64)(both ? field(m0, 16, 10) : which & RELATIVE_RESULT ? m0 : 0);
    // Out of range, the hardware reads the first register and writes nothing.
    struct instruction moved = *in;
    if (which & RELATIVE_SOURCE)
        moved.sources[0].index = from < SGPR_NULL ? from : 0;
    if (which & RELATIVE_RESULT)
        moved.result.index = to < SGPR_NULL ? to : SGPR_SINK;
    write_any(wave, &moved, read_any(wave, &moved.sources[0]));
}

#define UNARY(name, handler)                                                                                 \
    {name "_b32", handler##32, B32, {B32}}, {                                                                \
        name "_b64", handler##64, B64, { B64 }                                                               \
    }
#define BINARY32(name, handler, ...) {name, handler, B32, {B32, B32}, __VA_ARGS__}
#define BITWISE(name, table)                                                                                 \
    {name "_b32", bitwise32, B32, {B32, B32}, .parameter = (table) & 15},                                    \
        {name "_b64", bitwise64, B64, {B64, B64}, .parameter = (table) & 15}
#define WITH_EXEC(name, table, writes)                                                                       \
    {name "_b32", update_exec, B32, {B32}, .parameter = ((table) & 15) | (writes)}, {                        \
        name "_b64", update_exec, B64, {B64}, .parameter = ((table) & 15) | (writes)                         \
    }
#define COMPARISON(name, outcomes)                                                                           \
    {name "_i32", compare_signed, NONE, {B32, B32}, .parameter = outcomes}, {                                \
        name "_u32", compare_unsigned, NONE, {B32, B32}, .parameter = outcomes                               \
    }

const struct operation scalar_operations[] = {
    UNARY("s_mov", move),
    UNARY("s_cmov", move_if),
    UNARY("s_not", not),
    UNARY("s_brev", reverse),
    UNARY("s_quadmask", quad_mask),
    UNARY("s_wqm", whole_quads),
    {"s_ctz_i32_b32", trailing_zeros32, B32, {B32}},
    {"s_ctz_i32_b64", trailing_zeros64, B32, {B64}},
    {"s_ff0_i32_b32", trailing_ones32, B32, {B32}},
    {"s_ff0_i32_b64", trailing_ones64, B32, {B64}},
    {"s_clz_i32_u32", leading_zeros32, B32, {B32}},
    {"s_clz_i32_u64", leading_zeros64, B32, {B64}},
    {"s_cls_i32", leading_signs32, B32, {B32}},
    {"s_cls_i32_i64", leading_signs64, B32, {I64}},
    {"s_bcnt0_i32_b32", count_zeros32, B32, {B32}},
    {"s_bcnt0_i32_b64", count_zeros64, B32, {B64}},
    {"s_bcnt1_i32_b32", count_ones32, B32, {B32}},
    {"s_bcnt1_i32_b64", count_ones64, B32, {B64}},
    {"s_sext_i32_i8", extend8, B32, {B32}},
    {"s_sext_i32_i16", extend16, B32, {B32}},
    {"s_bitset0_b32", clear_bit32, B32, {B32}},
    {"s_bitset0_b64", clear_bit64, B64, {B32}},
    {"s_bitset1_b32", set_bit32, B32, {B32}},
    {"s_bitset1_b64", set_bit64, B64, {B32}},
    {"s_bitreplicate_b64_b32", replicate_bits, B64, {B32}},
    {"s_abs_i32", absolute, B32, {B32}},
    {"s_movrels_b32", move_relative, B32, {B32}, .parameter = RELATIVE_SOURCE},
    {"s_movrels_b64", move_relative, B64, {B64}, .parameter = RELATIVE_SOURCE},
    {"s_movreld_b32", move_relative, B32, {B32}, .parameter = RELATIVE_RESULT},
    {"s_movreld_b64", move_relative, B64, {B64}, .parameter = RELATIVE_RESULT},
    {"s_movrelsd_2_b32", move_relative, B32, {B32}, .parameter = RELATIVE_SOURCE | RELATIVE_RESULT},

    BINARY32("s_add_u32", add_unsigned),
    BINARY32("s_sub_u32", subtract_unsigned),
    BINARY32("s_add_i32", add_signed),
    BINARY32("s_sub_i32", subtract_signed),
    BINARY32("s_addc_u32", add_with_carry),
    BINARY32("s_subb_u32", subtract_with_borrow),
    BINARY32("s_absdiff_i32", absolute_difference),
    BINARY32("s_lshl1_add_u32", shift_and_add, .parameter = 1),
    BINARY32("s_lshl2_add_u32", shift_and_add, .parameter = 2),
    BINARY32("s_lshl3_add_u32", shift_and_add, .parameter = 3),
    BINARY32("s_lshl4_add_u32", shift_and_add, .parameter = 4),
    BINARY32("s_min_i32", min_signed),
    BINARY32("s_min_u32", min_unsigned),
    BINARY32("s_max_i32", max_signed),
    BINARY32("s_max_u32", max_unsigned),
    BINARY32("s_mul_i32", multiply),
    BINARY32("s_mul_hi_u32", multiply_high_unsigned),
    BINARY32("s_mul_hi_i32", multiply_high_signed),
    BINARY32("s_pack_ll_b32_b16", pack_ll),
    BINARY32("s_pack_lh_b32_b16", pack_lh),
    BINARY32("s_pack_hl_b32_b16", pack_hl),
    BINARY32("s_pack_hh_b32_b16", pack_hh),
    BINARY32("s_cselect_b32", select32),
    BINARY32("s_lshl_b32", shift_left32),
    BINARY32("s_lshr_b32", shift_right32),
    BINARY32("s_ashr_i32", shift_signed32),
    BINARY32("s_bfe_u32", extract32),
    BINARY32("s_bfe_i32", extract_signed32),
    BINARY32("s_bfm_b32", make_mask32),
    {"s_add_nc_u64", add64, B64, {B64, B64}},
    {"s_sub_nc_u64", subtract64, B64, {B64, B64}},
    {"s_mul_u64", multiply64, B64, {B64, B64}},
    {"s_cselect_b64", select64, B64, {B64, B64}},
    {"s_lshl_b64", shift_left64, B64, {B64, B32}},
    {"s_lshr_b64", shift_right64, B64, {B64, B32}},
    {"s_ashr_i64", shift_signed64, B64, {I64, B32}},
    {"s_bfe_u64", extract64, B64, {B64, B32}},
    {"s_bfe_i64", extract_signed64, B64, {I64, B32}},
    {"s_bfm_b64", make_mask64, B64, {B32, B32}},

    BITWISE("s_and", A &B),
    BITWISE("s_or", A | B),
    BITWISE("s_xor", A ^ B),
    BITWISE("s_nand", ~(A &B)),
    BITWISE("s_nor", ~(A | B)),
    BITWISE("s_xnor", ~(A ^ B)),
    BITWISE("s_and_not1", A & ~B),
    BITWISE("s_or_not1", A | ~B),
    WITH_EXEC("s_and_saveexec", A &B, 0),
    WITH_EXEC("s_or_saveexec", A | B, 0),
    WITH_EXEC("s_xor_saveexec", A ^ B, 0),
    WITH_EXEC("s_nand_saveexec", ~(A &B), 0),
    WITH_EXEC("s_nor_saveexec", ~(A | B), 0),
    WITH_EXEC("s_xnor_saveexec", ~(A ^ B), 0),
    WITH_EXEC("s_and_not0_saveexec", ~A &B, 0),
    WITH_EXEC("s_or_not0_saveexec", ~A | B, 0),
    WITH_EXEC("s_and_not1_saveexec", A & ~B, 0),
    WITH_EXEC("s_or_not1_saveexec", A | ~B, 0),
    WITH_EXEC("s_and_not0_wrexec", ~A &B, WRITES_NEW_EXEC),
    WITH_EXEC("s_and_not1_wrexec", A & ~B, WRITES_NEW_EXEC),

    COMPARISON("s_cmp_eq", EQUAL),
    COMPARISON("s_cmp_lg", LESS | GREATER),
    COMPARISON("s_cmp_gt", GREATER),
    COMPARISON("s_cmp_ge", GREATER | EQUAL),
    COMPARISON("s_cmp_lt", LESS),
    COMPARISON("s_cmp_le", LESS | EQUAL),
    {"s_cmp_eq_u64", compare64, NONE, {B64, B64}, .parameter = EQUAL},
    {"s_cmp_lg_u64", compare64, NONE, {B64, B64}, .parameter = LESS | GREATER},
    {"s_bitcmp0_b32", test_bit, NONE, {B32, B32}, .parameter = 0},
    {"s_bitcmp1_b32", test_bit, NONE, {B32, B32}, .parameter = 1},
    {"s_bitcmp0_b64", test_bit, NONE, {B64, B32}, .parameter = 0},
    {"s_bitcmp1_b64", test_bit, NONE, {B64, B32}, .parameter = 1},
    {},
};
