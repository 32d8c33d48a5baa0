#include "decoding.h"

#include "isa/operations.h"
#include "wave/wave.h"

#define MAX_PARTS 5
#define CODE_FLAT_SCRATCH 102

const struct operation *choose_operation(const struct decoding *from, struct instruction *in,
                                         const struct opcode *table, unsigned number) {
    const struct opcode *row = find_opcode(table, from->target, number);
    if (!row)
        return NULL;
    in->mnemonic = row->mnemonic;
    return in->operation = find_operation(row->meaning ?: row->mnemonic);
}

bool is_null(const struct decoding *from, unsigned code) {
    return from->generation >= 10 && code == (from->generation == 10 ? SGPR_M0 : SGPR_NULL);
}

struct operand vgpr_operand(unsigned index, enum type type) {
    return (struct operand){.kind = type ? VGPR : ABSENT, .index = index, .type = type};
}

struct operand constant_operand(u64 value, enum type type) {
    return (struct operand){.kind = CONSTANT, .index = SGPR_ZERO, .type = type, .constant = value};
}

static u64 inline_float(unsigned number, enum type type) {
    static const f64 values[] = {0.5, -0.5, 1, -1, 2, -2, 4, -4, 0x1.45f306dc9c882p-3 /* 1 / 2 pi */};
    static const u16 halves[] = {0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118};
    u32 single = BITS_AS(u32, (f32)values[number]);
    switch (type) {
    case F16:
    case F16_BITS:
    case F16X2: return halves[number];
    case BF16X2: return single >> 16;
    case B64 ... F64_BITS: return BITS_AS(u64, values[number]);
    default: return single;
    }
}

static u64 literal(struct decoding *from, enum type type) {
    from->has_literal = true;
    u32 word = from->words[from->literal_word];
    return type == F64 || type == F64_BITS ? (u64)word << 32 : type == I64 ? (u64)(i32)word : word;
}

// Before gfx11, M0 has the number that null has now. On GCN, two numbers name the base of flat scratch.
static struct operand sgpr_operand(struct decoding *from, unsigned code, enum type type) {
    unsigned count = register_count(type, from->wave_size), alignment = count > 2 ? 4 : MAX(count, 1);
    from->invalid |=
        code + count > SGPR_ZERO || code % alignment || (from->generation < 10 && code == SGPR_M0);
    if (from->generation < 11 && code == SGPR_NULL)
        code = SGPR_M0;
    else if (from->generation < 10 && (code & ~1) == CODE_FLAT_SCRATCH)
        code += SGPR_FLAT_SCRATCH - CODE_FLAT_SCRATCH;
    return (struct operand){.kind = SGPR, .index = code, .type = type};
}

struct operand source_operand(struct decoding *from, unsigned code, enum type type) {
    if (type == NONE)
        return (struct operand){.index = SGPR_ZERO};
    if (is_null(from, code))
        return constant_operand(0, type);
    from->invalid |= from->generation == 8 && code >= 235 && code <= 238; // it cannot ask for the apertures
    switch (code) {
    case 0 ... SGPR_EXEC + 1: return sgpr_operand(from, code, type);
    case 128 ... 192: return constant_operand(code - 128, type);
    case 193 ... 208: return constant_operand(192 - (i64)code, type);
    case 235: return constant_operand((u64)LDS_APERTURE << 32, type);
    case 236: return constant_operand((u64)LDS_APERTURE << 32 | UINT32_MAX, type);
    case 237: return constant_operand((u64)SCRATCH_APERTURE << 32, type);
    case 238: return constant_operand((u64)SCRATCH_APERTURE << 32 | UINT32_MAX, type);
    case 240 ... 248: return constant_operand(inline_float(code - 240, type), type);
    case 253: return (struct operand){.kind = SGPR, .index = SGPR_SCC, .type = type};
    case CODE_LITERAL: return constant_operand(literal(from, type), type);
    case CODE_FIRST_VGPR ... 511:
        from->invalid |= type == MASK;
        return vgpr_operand(code - CODE_FIRST_VGPR, type);
    default: from->invalid = true; return constant_operand(0, type);
    }
}

struct operand scalar_result(struct decoding *from, unsigned code, enum type type) {
    if (type == NONE)
        return (struct operand){.index = SGPR_SINK};
    if (is_null(from, code))
        return (struct operand){.kind = SGPR, .index = SGPR_SINK, .type = type};
    return sgpr_operand(from, code, type);
}

struct instruction helper_part(const char *name, struct operand source, struct operand result) {
    return (struct instruction){.operation = find_operation(name), .sources = {source}, .result = result};
}

void add_part(struct instruction *in, struct instruction part) {
    if (!in->parts)
        in->parts = allocate(MAX_PARTS * sizeof part);
    part.parts = NULL;
    part.part_count = 0;
    in->parts[in->part_count++] = part;
}

static bool reads(const struct instruction *in, const struct operand *written) {
    for (size_t i = 0; i < COUNT(in->sources); i++) {
        const struct operand *source = &in->sources[i];
        if (source->kind == VGPR && source->index == written->index && source->high == written->high)
            return true;
    }
    return false;
}

void run_together(struct instruction *in, struct instruction first, struct instruction second) {
    struct operand result = first.result;
    bool overlap = reads(&second, &result);
    if (overlap)
        first.result.index = VGPR_SPARE;
    add_part(in, first);
    add_part(in, second);
    if (overlap) {
        result.type = is_16_bit(result.type) ? U16 : B32;
        add_part(in, helper_part("v_mov_b32", vgpr_operand(VGPR_SPARE, result.type), result));
    }
}

void split_packed(struct instruction *in) {
    struct instruction upper = *in;
    upper.result.high = true;
    for (size_t i = 0; i < COUNT(in->sources); i++) {
        upper.sources[i].high = !in->sources[i].second_low;
        upper.sources[i].negate = in->sources[i].negate_second;
    }
    run_together(in, *in, upper);
}

void run_in_one_lane(struct instruction *in) {
    struct instruction compute = *in;
    compute.result = vgpr_operand(VGPR_SPARE, in->result.type);
    compute.result.clears_other_half = true;
    if (in->operation->flags & WRITES_MASK)
        compute.mask_result = (struct operand){.kind = SGPR, .index = SGPR_SCC, .type = B32};
    add_part(in, helper_part("one_lane_begin", (struct operand){}, (struct operand){}));
    add_part(in, compute);
    add_part(in, helper_part("one_lane_end", vgpr_operand(VGPR_SPARE, B32), in->result));
}

static void run_parts(struct wave *wave, const struct instruction *in) {
    for (unsigned i = 0; i < in->part_count; i++)
        in->parts[i].run(wave, &in->parts[i]);
}

static void run_both_halves(struct wave *wave, const struct instruction *in) {
    // The upper half may read the very register in which the lower half leaves its mask.
    u32 *lower_mask = &wave->sgpr[in->mask_result.kind ? in->mask_result.index : SGPR_SINK];
    u32 before = *lower_mask;
    in->run_half(wave, in);
    if (!wave->sgpr[SGPR_EXEC + 1] && !in->mask_result.kind)
        return;
    u32 after = *lower_mask;
    *lower_mask = before;
    select_half(wave, 1);
    in->run_half(wave, in);
    select_half(wave, 0);
    *lower_mask = after;
}

static void choose_staging(struct operand *operand, u32 flags, bool modified, enum staging flush) {
    bool flushes = flags & FLUSHES || (flags & TRANSCENDENTAL && !(flags & KEEPS_DENORMALS));
    operand->always_flush = operand->type == F32 && flushes;
    bool whole_register = operand->type == B32 || operand->type == F32;
    modified |= operand->negate || operand->absolute || operand->always_flush;
    if (operand->kind != VGPR || !whole_register || modified)
        operand->staging = STAGE_ALWAYS;
    else if (operand->type == F32)
        operand->staging = flush;
}

static void choose_handler(struct instruction *in) {
    for (unsigned i = 0; i < in->part_count; i++)
        choose_handler(&in->parts[i]);
    const struct operation *operation = in->operation;
    for (size_t i = 0; i < COUNT(in->sources); i++)
        choose_staging(&in->sources[i], operation->flags, false, STAGE_FLUSH_F32_SOURCE);
    choose_staging(&in->result, operation->flags, in->clamp || in->output_modifier, STAGE_FLUSH_F32_RESULT);
    in->run = in->part_count                       ? run_parts
              : in->clamp && operation->saturating ? operation->saturating
                                                   : operation->run;
}

bool finish_instruction(const struct decoding *from, struct instruction *in) {
    if (from->invalid || !in->operation)
        return false;
    in->size = 4 * (from->literal_word + from->has_literal);
    choose_handler(in);
    bool has_lanes = (in->unit == UNIT_VECTOR && in->result.kind != SGPR) || in->unit == UNIT_MEMORY;
    if (from->wave_size == 64 && has_lanes && !(in->operation->flags & WHOLE_WAVE)) {
        in->run_half = in->run;
        in->run = run_both_halves;
    }
    return true;
}
