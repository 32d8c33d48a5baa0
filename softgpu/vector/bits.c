// Moves, logic, shifts and bit fields.
#include "lanes.h"

UNARY(move, u32, a)
UNARY(move64, u64, a)
UNARY(invert, u32, ~a)
BINARY(both, u32, a &b)
BINARY(either, u32, a | b)
BINARY(different, u32, a ^ b)
BINARY(same, u32, ~(a ^ b))
TERNARY(either3, u32, a | b | c)
TERNARY(different3, u32, a ^ b ^ c)
TERNARY(and_or, u32, (a & b) | c)
TERNARY(shift_or, u32, a << (b & 31) | c)
BINARY(pack, u32, a | b << 16)

// Bit 4a + 2b + c of the table is the result for those bits of the sources.
INLINE u32 by_truth_table(u32 table, u32 a, u32 b, u32 c) {
    u32 result = 0;
    for (int i = 0; i < 8; i++)
        result |= -field(table, i, 1) & (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
    return result;
}

TERNARY(any_logic, u32, by_truth_table(in->immediate, a, b, c))

// SDWA's selected bits, moved to the bottom of a word or back to their place.
INLINE u32 extended(struct selection selection, u32 value) {
    u32 unused = 32 - selection.width, at_top = value << unused;
    return selection.rest == REST_SIGN ? (u32)((i32)at_top >> unused) : at_top >> unused;
}

UNARY(extract_selection, u32, extended(in->selection, a >> in->selection.first))

HANDLER(insert_selection) {
    SOURCE(u32, values, 0);
    struct selection selection = in->selection;
    u32 kept = selection.rest == REST_KEPT ? ~(((1u << selection.width) - 1) << selection.first) : 0;
    const u32 *before = wave->vgpr[in->result.index];
    COMPUTE(u32, , extended(selection, values[lane]) << selection.first | (before[lane] & kept));
}

HANDLER(copy_mask) { write_mask(wave, in, mask_source(wave, &in->sources[0])); }

// The count comes first, and its parameter says which of the count's bits matter.
BINARY(shift_left, u32, b << (a & in->operation->parameter))
BINARY(shift_right, u32, b >> (a & in->operation->parameter))
BINARY(shift_signed, i32, b >> (a & in->operation->parameter))
LANEWISE2(shift_left64, u64, u32, u64, b << (a & 63))
LANEWISE2(shift_right64, u64, u32, u64, b >> (a & 63))
LANEWISE2(shift_signed64, i64, u32, i64, b >> (a & 63))

TERNARY(extract, u32, a >> (b & 31) & ((1u << (c & 31)) - 1))
TERNARY(extract_signed, i32, c & 31 ? (i32)((u32)(a >> (b & 31)) << (-c & 31)) >> (-c & 31) : 0)
TERNARY(insert, u32, (a & b) | (~a & c))
BINARY(make_mask, u32, ((1u << (a & 31)) - 1) << (b & 31))
TERNARY(align_bits, u32, __builtin_elementwise_fshr(a, b, c))
TERNARY(align_bytes, u32, __builtin_elementwise_fshr(a, b, 8 * c))

UNARY(reverse, u32, __builtin_bitreverse32(a))
UNARY(leading_zeros, u32, __builtin_clzg(a, -1))
UNARY(trailing_zeros, u32, __builtin_ctzg(a, -1))
UNARY(leading_signs, i32, __builtin_clzg((u32)(a ^ a >> 31), -1))
BINARY(count_ones, u32, __builtin_popcount(a) + b)

// Which bits of the lower or upper half of a wave's mask belong to the lanes before this one.
INLINE u32 earlier_lanes(const struct wave *wave, unsigned half, unsigned lane) {
    return wave->half == half ? (1u << lane) - 1 : wave->half > half ? ALL_LANES : 0;
}

BINARY(count_earlier, u32, __builtin_popcount(a &earlier_lanes(wave, in->operation->parameter, lane)) + b)

INLINE u32 selected_byte(u32 high, u32 low, u32 selector) {
    u32 byte = (selector & 4 ? high : low) >> 8 * (selector & 3);
    u32 sign = (i32)((selector & 2 ? high : low) << (selector & 1 ? 0 : 16)) >> 31;
    return (selector < 8 ? byte : selector < 12 ? sign : selector == 12 ? 0 : 0xff) & 0xff;
}

TERNARY(permute_bytes, u32,
        selected_byte(a, b, c & 0xff) | selected_byte(a, b, c >> 8 & 0xff) << 8 |
            selected_byte(a, b, c >> 16 & 0xff) << 16 | selected_byte(a, b, c >> 24) << 24)

HANDLER(select_by_mask) {
    SOURCE(u32, if_clear, 0);
    SOURCE(u32, if_set, 1);
    row results;
    memcpy(results, if_clear, sizeof results);
    write_lanes(results, if_set, mask_source(wave, &in->sources[2]));
    write_result(wave, in, sizeof(u32), results);
}

HANDLER(swap) {
    struct instruction back = *in;
    back.sources[0] = in->result;
    back.result = in->sources[0];
    row from_source, from_result;
    stage_source(wave, &in->sources[0], from_source);
    stage_source(wave, &back.sources[0], from_result);
    stage_result(wave, in, from_source);
    if (back.result.kind == VGPR)
        stage_result(wave, &back, from_result);
}

enum { RELATIVE_SOURCE = 1, RELATIVE_RESULT = 2, TWO_OFFSETS = 4, SWAPS = 8 };
enum { RELATIVE_BOTH = RELATIVE_SOURCE | RELATIVE_RESULT };

HANDLER(move_relative) {
    u32 m0 = wave->sgpr[SGPR_M0], how = in->operation->parameter;
    u64 from = in->sources[0].index + (u64)(how & TWO_OFFSETS ? field(m0, 0, 10) : m0);
    u64 to = in->result.index + (u64)(how & TWO_OFFSETS ? field(m0, 16, 10) : m0);
    // Out of range, the hardware reads the first register and writes nothing.
    unsigned vgprs = wave->group->dispatch->vgprs;
    struct instruction moved = *in;
    if (how & RELATIVE_SOURCE && in->sources[0].kind == VGPR)
        moved.sources[0].index = from < vgprs ? from : 0;
    if (how & RELATIVE_RESULT)
        moved.result.index = to < vgprs ? to : VGPR_SPARE;
    (how & SWAPS ? swap : move)(wave, &moved);
}

const struct operation VARIANT(bit_operations)[] = {
    ROW1("v_mov_b32", move, B32),
    ROW1("v_mov_b64", move64, B64),
    ROW2("v_pk_mov_b32", move, B32, PACKED_WORDS),
    ROW1("sdwa_extract", extract_selection, B32),
    ROW1("sdwa_insert", insert_selection, B32),
    {"copy_mask", copy_mask, NONE, {MASK}},
    ROW1("v_mov_b16", move, U16),
    {"v_cvt_u32_u16", move, B32, {U16}},
    {"v_cvt_i32_i16", move, B32, {I16}},
    {"v_pack_b32_f16", pack, B32, {F16_BITS, F16_BITS}},
    {"v_cndmask_b32", select_by_mask, B32, {B32, B32, MASK}},
    {"v_cndmask_b16", select_by_mask, U16, {U16, U16, MASK}},
    ROW1("v_swap_b32", swap, B32),
    ROW1("v_swap_b16", swap, U16),
    ROW1("v_movrels_b32", move_relative, B32, .parameter = RELATIVE_SOURCE),
    ROW1("v_movreld_b32", move_relative, B32, .parameter = RELATIVE_RESULT),
    ROW1("v_movrelsd_b32", move_relative, B32, .parameter = RELATIVE_BOTH),
    ROW1("v_movrelsd_2_b32", move_relative, B32, .parameter = RELATIVE_BOTH | TWO_OFFSETS),
    ROW1("v_swaprel_b32", move_relative, B32, .parameter = RELATIVE_BOTH | TWO_OFFSETS | SWAPS),

    ROW1("v_not_b32", invert, B32),
    ROW1("v_not_b16", invert, U16),
    ROW2("v_and_b32", both, B32),
    ROW2("v_and_b16", both, U16),
    ROW2("v_or_b32", either, B32),
    ROW2("v_or_b16", either, U16),
    ROW2("v_xor_b32", different, B32),
    ROW2("v_xor_b16", different, U16),
    ROW2("v_xnor_b32", same, B32),
    ROW3("v_or3_b32", either3, B32),
    ROW3("v_xor3_b32", different3, B32),
    ROW3("v_bitop3_b32", any_logic, B32, TRUTH_TABLE),
    ROW3("v_bitop3_b16", any_logic, U16, TRUTH_TABLE),
    ROW3("v_and_or_b32", and_or, B32),
    ROW3("v_lshl_or_b32", shift_or, B32),

    ROW2("v_lshlrev_b32", shift_left, B32, .parameter = 31),
    ROW2("v_lshrrev_b32", shift_right, B32, .parameter = 31),
    ROW2("v_ashrrev_i32", shift_signed, B32, .parameter = 31),
    ROW2("v_lshlrev_b16", shift_left, U16, .parameter = 15),
    ROW2("v_lshrrev_b16", shift_right, U16, .parameter = 15),
    ROW2("v_ashrrev_i16", shift_signed, I16, .parameter = 15),
    ROW2("v_pk_lshlrev_b16", shift_left, U16, PACKED, .parameter = 15),
    ROW2("v_pk_lshrrev_b16", shift_right, U16, PACKED, .parameter = 15),
    ROW2("v_pk_ashrrev_i16", shift_signed, I16, PACKED, .parameter = 15),
    {"v_lshlrev_b64", shift_left64, B64, {B32, B64}},
    {"v_lshrrev_b64", shift_right64, B64, {B32, B64}},
    {"v_ashrrev_i64", shift_signed64, I64, {B32, I64}},

    ROW3("v_bfe_u32", extract, B32),
    ROW3("v_bfe_i32", extract_signed, B32),
    ROW3("v_bfi_b32", insert, B32),
    ROW2("v_bfm_b32", make_mask, B32),
    {"v_alignbit_b32", align_bits, B32, {B32, B32, U16}},
    {"v_alignbyte_b32", align_bytes, B32, {B32, B32, U16}},
    ROW3("v_perm_b32", permute_bytes, B32),
    ROW1("v_bfrev_b32", reverse, B32),
    ROW1("v_clz_i32_u32", leading_zeros, B32),
    ROW1("v_ctz_i32_b32", trailing_zeros, B32),
    ROW1("v_cls_i32", leading_signs, B32),
    ROW2("v_bcnt_u32_b32", count_ones, B32),
    ROW2("v_mbcnt_lo_u32_b32", count_earlier, B32, .parameter = 0),
    ROW2("v_mbcnt_hi_u32_b32", count_earlier, B32, .parameter = 1),
    {},
};
