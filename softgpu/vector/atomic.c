// Atomic operations in every space, one lane after the other.
#include "access.h"
#include "checks/caches.h"
#include "checks/races.h"
#include "checks/weak_memory.h"
#include "elements.h"

enum atomic {
    SWAP,
    COMPARE_SWAP,
    ADD, // all that PCIe can carry
    SUBTRACT,
    SUBTRACT_REVERSED,
    SUBTRACT_CLAMPED,
    INCREMENT,
    DECREMENT,
    WRAP,
    SUBTRACT_IF_ENOUGH,
    MIN_SIGNED,
    MAX_SIGNED,
    MIN_UNSIGNED,
    MAX_UNSIGNED,
    AND,
    OR,
    XOR,
    MASK_OR,
    COMPARE_SWAP_FLOAT,
    ADD_FLOAT,
    MIN_FLOAT,
    MAX_FLOAT,
    ADD_F16_PAIR,
    ADD_BF16_PAIR,
};
// In a parameter: before gfx11, LDS takes a swap's operands the other way round.
enum { COMPARED_FIRST = 1 << 8 };

struct atomic_rule {
    enum atomic kind;
    bool wide;
    bool flushes;
};

static f64 as_float(struct atomic_rule rule, u64 bits) {
    if (rule.wide)
        return BITS_AS(f64, bits);
    f32 value = BITS_AS(f32, (u32)bits);
    return rule.flushes && !isnormal(value) && isfinite(value) ? copysignf(0, value) : value;
}

static bool is_below(f64 a, f64 b) { return a < b || (a == b && signbit(a) && !signbit(b)); }

static u32 add_pairs(u32 old, u32 data, bool is_bf16) {
    row halves = {old, old >> 16, data, data >> 16};
    LANE_ARRAY(f32, floats);
    unpack_floats(halves, false, is_bf16, floats);
    floats[0] += floats[2];
    floats[1] += floats[3];
    if (is_bf16)
        return nearest_bf16(floats[0]) | nearest_bf16(floats[1]) << 16;
    u32 *sums = (u32 *)floats;
    narrow_to_halves(sums);
    return sums[0] | sums[1] << 16;
}

static u64 combine_floats(struct atomic_rule rule, u64 old, u64 data, u64 second) {
    f64 in_memory = as_float(rule, old), given = as_float(rule, data);
    switch (rule.kind) {
    case COMPARE_SWAP_FLOAT: return in_memory == as_float(rule, second) ? data : old;
    case MIN_FLOAT: return isnan(in_memory) || is_below(given, in_memory) ? data : old;
    case MAX_FLOAT: return isnan(in_memory) || is_below(in_memory, given) ? data : old;
    case ADD_F16_PAIR:
    case ADD_BF16_PAIR: return add_pairs(old, data, rule.kind == ADD_BF16_PAIR);
    default:
        if (rule.wide)
            return BITS_AS(u64, in_memory + given);
        return BITS_AS(u32, (f32)as_float(rule, BITS_AS(u32, (f32)in_memory + (f32)given)));
    }
}

INLINE u64 combine(struct atomic_rule rule, u64 old, u64 data, u64 second) {
    bool is_less = rule.wide ? (i64)data < (i64)old : (i32)data < (i32)old;
    switch (rule.kind) {
    case SWAP: return data;
    case COMPARE_SWAP: return old == second ? data : old;
    case ADD: return old + data;
    case SUBTRACT: return old - data;
    case SUBTRACT_REVERSED: return data - old;
    case SUBTRACT_CLAMPED: return old < data ? 0 : old - data;
    case INCREMENT: return old >= data ? 0 : old + 1;
    case DECREMENT: return old == 0 || old > data ? data : old - 1;
    case WRAP: return old >= data ? old - data : old + second;
    case SUBTRACT_IF_ENOUGH: return old >= data ? old - data : old;
    case MIN_SIGNED: return is_less ? data : old;
    case MAX_SIGNED: return is_less ? old : data;
    case MIN_UNSIGNED: return MIN(old, data);
    case MAX_UNSIGNED: return MAX(old, data);
    case AND: return old & data;
    case OR: return old | data;
    case XOR: return old ^ data;
    case MASK_OR: return (old & ~data) | second;
    default: return combine_floats(rule, old, data, second);
    }
}

// Returns the value that was there. Only one thread ever runs a group, so LDS needs no lock.
#define UPDATE(type)                                                                                         \
    INLINE type update_##type(type *at, bool is_private, struct atomic_rule rule, u64 data, u64 second) {    \
        type old = __atomic_load_n(at, __ATOMIC_RELAXED);                                                    \
        if (is_private)                                                                                      \
            *at = combine(rule, old, data, second);                                                          \
        else                                                                                                 \
            while (!__atomic_compare_exchange_n(at, &old, combine(rule, old, data, second), true,            \
                                                __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {                       \
            }                                                                                                \
        return old;                                                                                          \
    }
UPDATE(u32)
UPDATE(u64)

static u64 lane_data(const struct wave *wave, const struct operand *operand, bool wide, unsigned lane) {
    const row *rows = &wave->vgpr[operand->index];
    return rows[0][lane] | (wide ? (u64)rows[1][lane] << 32 : 0);
}

static void update_lanes(struct wave *wave, const struct instruction *in, enum atomic kind, i32 offset,
                         const struct operand *data, const struct operand *second_data, row *results) {
    struct atomic_rule rule = {kind, .wide = data->type == B64};
    u32 size = rule.wide ? 8 : 4;
    struct access access;
    locate(wave, in, offset, size, true, &access);
    if (access.across_pcie && kind > ADD)
        wave_fault(wave, in, FAULT_OTHER, 0, "this atomic does not reach host memory across PCIe");
    wave->polls += in->result.kind && (kind == SWAP || kind == COMPARE_SWAP);
    wave->polls_host |= access.across_pcie;
    bool memory_flushes = kind == ADD_FLOAT && wave_target(wave)->isa <= GFX90A;
    bool is_noted = wave->group->is_watched && wants_lanes(wave, in);
    EACH_LANE_IN(access.active) {
        u8 *at = access.at[lane];
        bool in_lds = access.in_lds >> lane & 1;
        if ((uintptr_t)at % size && at != (u8 *)access.nowhere)
            wave_fault(wave, in, FAULT_ADDRESS, 0, "illegal address: a misaligned atomic of %u bytes", size);
        if (wave->weak_memory)
            before_reading(wave, in_lds, at, size);
        if (wave->caches && access.in_device >> lane & 1)
            pass_caches(wave, at, size, VECTOR_CACHES);
        if (is_noted && at != (u8 *)access.nowhere)
            note_update(wave, in, in_lds, at, size);
        rule.flushes = in_lds ? !(wave->mode & MODE_KEEP_F32_RESULTS) : memory_flushes;
        u64 first = lane_data(wave, data, rule.wide, lane);
        u64 second = lane_data(wave, second_data, rule.wide, lane);
        u64 old = rule.wide ? update_u64((u64 *)at, in_lds, rule, first, second)
                            : update_u32((u32 *)at, in_lds, rule, first, second);
        results[0][lane] = old;
        results[1][lane] = old >> 32;
    }
}

static void write_old_values(struct wave *wave, const struct instruction *in, const row *results) {
    for (unsigned i = 0; i < register_count(in->result.type, wave->size); i++)
        write_lanes(wave->vgpr[in->result.index + i], results[i], active_lanes(wave));
}

HANDLER(atomic) {
    row results[2];
    bool reversed = in->operation->parameter & COMPARED_FIRST;
    update_lanes(wave, in, in->operation->parameter & ~COMPARED_FIRST, in->immediate,
                 &in->sources[reversed ? SECOND_DATA : DATA], &in->sources[reversed ? DATA : SECOND_DATA],
                 results);
    write_old_values(wave, in, results);
}

HANDLER(swap_two) {
    row results[4];
    const struct operand *first = &in->sources[DATA], *second = &in->sources[SECOND_DATA];
    update_lanes(wave, in, SWAP, in->immediate, first, first, results);
    update_lanes(wave, in, SWAP, in->second_offset, second, second, results + in->operation->parameter / 4);
    write_old_values(wave, in, results);
}

// Adds the number of active lanes to a counter in LDS, or subtracts it. Every lane gets the old value.
HANDLER(count_lanes) {
    u32 address = (u16)wave->sgpr[SGPR_M0] + in->immediate, old;
    if (address % 4 || address + 4 > wave->group->lds_bytes)
        wave_fault(wave, in, FAULT_ADDRESS, address, "illegal address: no counter at %#x in LDS", address);
    u32 *counter = (u32 *)(wave->group->lds + address);
    if (wave->weak_memory)
        before_reading(wave, true, (u8 *)counter, 4);
    old = *counter;
    *counter += in->operation->parameter * __builtin_popcountg(wave_mask(wave, SGPR_EXEC));
    row results;
    EACH_LANE results[lane] = old;
    for (unsigned half = 0; half < wave->size / LANES; half++)
        write_lanes(wave->registers[half][in->result.index], results, wave->sgpr[SGPR_EXEC + half]);
}

#define ONE_OPERAND(name, type, kind) {"atomic_" name, atomic, type, {B32, type}, .parameter = kind}
#define TWO_OPERANDS(name, type, kind) {"atomic_" name, atomic, type, {B32, type, type}, .parameter = kind}
#define BOTH_WIDTHS(row, name, kind) row(name "32", B32, kind), row(name "64", B64, kind)

const struct operation VARIANT(atomic_operations)[] = {
    BOTH_WIDTHS(ONE_OPERAND, "swap_b", SWAP),
    BOTH_WIDTHS(ONE_OPERAND, "add_u", ADD),
    BOTH_WIDTHS(ONE_OPERAND, "sub_u", SUBTRACT),
    BOTH_WIDTHS(ONE_OPERAND, "rsub_u", SUBTRACT_REVERSED),
    BOTH_WIDTHS(ONE_OPERAND, "inc_u", INCREMENT),
    BOTH_WIDTHS(ONE_OPERAND, "dec_u", DECREMENT),
    BOTH_WIDTHS(ONE_OPERAND, "min_i", MIN_SIGNED),
    BOTH_WIDTHS(ONE_OPERAND, "max_i", MAX_SIGNED),
    BOTH_WIDTHS(ONE_OPERAND, "min_u", MIN_UNSIGNED),
    BOTH_WIDTHS(ONE_OPERAND, "max_u", MAX_UNSIGNED),
    BOTH_WIDTHS(ONE_OPERAND, "min_f", MIN_FLOAT),
    BOTH_WIDTHS(ONE_OPERAND, "max_f", MAX_FLOAT),
    BOTH_WIDTHS(ONE_OPERAND, "and_b", AND),
    BOTH_WIDTHS(ONE_OPERAND, "or_b", OR),
    BOTH_WIDTHS(ONE_OPERAND, "xor_b", XOR),
    BOTH_WIDTHS(TWO_OPERANDS, "mskor_b", MASK_OR),
    BOTH_WIDTHS(TWO_OPERANDS, "cmpswap_b", COMPARE_SWAP),
    BOTH_WIDTHS(TWO_OPERANDS, "cmpswap_f", COMPARE_SWAP_FLOAT),
    BOTH_WIDTHS(TWO_OPERANDS, "cmpst_b", COMPARE_SWAP | COMPARED_FIRST),
    BOTH_WIDTHS(TWO_OPERANDS, "cmpst_f", COMPARE_SWAP_FLOAT | COMPARED_FIRST),
    ONE_OPERAND("csub_u32", B32, SUBTRACT_CLAMPED),
    ONE_OPERAND("cond_sub_u32", B32, SUBTRACT_IF_ENOUGH),
    BOTH_WIDTHS(ONE_OPERAND, "add_f", ADD_FLOAT),
    ONE_OPERAND("pk_add_f16", B32, ADD_F16_PAIR),
    ONE_OPERAND("pk_add_bf16", B32, ADD_BF16_PAIR),
    TWO_OPERANDS("wrap_b32", B32, WRAP),
    {"atomic_swap_2addr_b32", swap_two, B64, {B32, B32, B32}, TWO_ADDRESSES, .parameter = 4},
    {"atomic_swap_2addr_b64", swap_two, B128, {B32, B64, B64}, TWO_ADDRESSES, .parameter = 8},
    {"ds_append", count_lanes, B32, .flags = WHOLE_WAVE, .parameter = 1},
    {"ds_consume", count_lanes, B32, .flags = WHOLE_WAVE, .parameter = -1},
    {},
};
