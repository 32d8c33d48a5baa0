// The vector ALU formats: VOP1, VOP2, VOPC, VOP3, VOP3P and VOPD.
#include "formats.h"

// Returns the code of the first source, which the DPP or SDWA word holds when there is one.
static unsigned first_source_code(const struct decoding *from, unsigned code) {
    bool has_word = is_dpp(from, code) || is_sdwa(from, code);
    return has_word ? CODE_FIRST_VGPR + field(from->words[from->literal_word], 0, 8) : code;
}

// GCN's comparisons for EXEC write their usual mask as well. Later ones write only EXEC.
static struct operand comparison_mask(struct decoding *from, const struct instruction *in, unsigned code) {
    return scalar_result(from, mnemonic_has(in, "cmpx") && from->generation >= 10 ? SGPR_EXEC : code, MASK);
}

static void copy_mask_to_exec(struct decoding *from, struct instruction *in) {
    if (!in->part_count)
        add_part(in, *in);
    struct instruction copy = helper_part("copy_mask", in->mask_result, (struct operand){});
    copy.mask_result = scalar_result(from, SGPR_EXEC, MASK);
    add_part(in, copy);
}

// A 16-bit result in a lower half fills its register on gfx8, and on gfx9 for instructions that are as old.
static bool clears_upper_half(const struct decoding *from, const struct instruction *in, unsigned number) {
    bool is_old = number < first_vop1(from->target) + 128 || mnemonic_has(in, "_legacy_");
    if (in->result.high || in->operation->flags & PACKED)
        return false;
    return from->generation == 8 || (from->generation == 9 && is_old);
}

// The moves that reach accumulation registers say in their names which operands those are.
static void choose_banks(struct instruction *in) {
    if (!mnemonic_has(in, "accvgpr"))
        return;
    if (!mnemonic_has(in, "_write_") && in->sources[0].kind == VGPR)
        in->sources[0].index += FIRST_AGPR;
    if (!mnemonic_has(in, "_read_"))
        in->result.index += FIRST_AGPR;
}

static bool finish_vector(struct decoding *from, struct instruction *in, unsigned code) {
    u32 flags = in->operation->flags;
    if (flags & READS_VCC)
        in->sources[3] = source_operand(from, SGPR_VCC, MASK);
    choose_banks(in);
    if (flags & PACKED)
        split_packed(in);
    if ((is_dpp(from, code) && !decode_dpp(from, in, code)) ||
        (is_sdwa(from, code) && !decode_sdwa(from, in)))
        return false;
    if (from->generation < 10 && mnemonic_has(in, "cmpx"))
        copy_mask_to_exec(from, in);
    return true;
}

// The long encodings have had literals since gfx10, and DPP since gfx11.
static bool finish_long(struct decoding *from, struct instruction *in) {
    unsigned code = field(from->bits, 32, 9);
    if ((from->has_literal && from->generation < 10) || is_sdwa(from, code) ||
        (is_dpp(from, code) && from->generation < 11))
        return false;
    return finish_vector(from, in, code);
}

// Outside VOP3P, an inline constant stands for both halves of a pair.
static struct operand unpacked_source(struct decoding *from, unsigned code, enum type type, u32 flags) {
    struct operand operand = source_operand(from, code, type);
    bool is_pair = type == F16X2 || type == BF16X2 || flags & PACKED;
    operand.second_low = is_pair && operand.kind == CONSTANT && code != CODE_LITERAL;
    return operand;
}

// Since gfx11, the short encodings reach a register's upper half through the top bit of its number.
static void select_half_by_number(struct operand *operand) {
    if (operand->kind == VGPR && is_16_bit(operand->type)) {
        operand->high = operand->index >> 7;
        operand->index &= 127;
    }
}

static void decode_short_operands(struct decoding *from, struct instruction *in, unsigned code,
                                  unsigned second, unsigned result) {
    const struct operation *operation = in->operation;
    const enum type *types = operation->sources;
    u32 flags = operation->flags;
    in->sources[0] = unpacked_source(from, code, types[0], flags);
    in->sources[1] = vgpr_operand(second, types[1]);
    if (flags & ACCUMULATES)
        in->sources[2] = vgpr_operand(result, types[2]);
    else
        in->sources[2] = source_operand(from, types[2] == MASK ? SGPR_VCC : CODE_LITERAL, types[2]);
    if (flags & LITERAL_SECOND) {
        in->sources[2] = in->sources[1];
        in->sources[1] = source_operand(from, CODE_LITERAL, types[1]);
    }
    in->result = flags & SCALAR_RESULT ? scalar_result(from, result, operation->result)
                                       : vgpr_operand(result, operation->result);
    if (flags & PACKED || from->generation < 11)
        return;
    for (int i = 0; i < 3; i++)
        select_half_by_number(&in->sources[i]);
    select_half_by_number(&in->result);
}

static bool decode_short(struct decoding *from, struct instruction *in, unsigned number) {
    if (!CHOOSE(from, in, valu, number))
        return false;
    unsigned code = field(from->bits, 0, 9);
    decode_short_operands(from, in, first_source_code(from, code), field(from->bits, 9, 8),
                          field(from->bits, 17, 8));
    in->result.clears_other_half = clears_upper_half(from, in, number);
    if (in->operation->flags & WRITES_MASK)
        in->mask_result = comparison_mask(from, in, SGPR_VCC);
    for (int i = 0; i < 2 && code == CODE_DPP16; i++) {
        in->sources[i].negate = field(from->bits, 52 + 2 * i, 1);
        in->sources[i].absolute = field(from->bits, 53 + 2 * i, 1);
    }
    return finish_vector(from, in, code);
}

bool decode_vop1(struct decoding *from, struct instruction *in) {
    unsigned number = field(from->bits, 9, 8);
    return number < 128 && decode_short(from, in, first_vop1(from->target) + number);
}

bool decode_vop2(struct decoding *from, struct instruction *in) {
    return decode_short(from, in, FIRST_VOP2 + field(from->bits, 25, 6));
}

bool decode_vopc(struct decoding *from, struct instruction *in) {
    return decode_short(from, in, field(from->bits, 17, 8));
}

static unsigned long_source_code(const struct decoding *from, int position) {
    unsigned code = field(from->bits, 32 + 9 * position, 9);
    return position ? code : first_source_code(from, code);
}

bool decode_vop3(struct decoding *from, struct instruction *in) {
    unsigned number = field(from->bits, 16, 10), result = field(from->bits, 0, 8);
    const struct operation *operation = CHOOSE(from, in, valu, number);
    if (!operation || operation->flags & (LITERAL_SECOND | LITERAL_THIRD))
        return false;
    u32 flags = operation->flags;
    unsigned absolute = field(from->bits, 8, 3), halves = field(from->bits, 11, 4);
    unsigned negated = field(from->bits, 61, 3), output_modifier = field(from->bits, 59, 2);
    if (flags & TRUTH_TABLE) {
        in->immediate = output_modifier << 6 | absolute << 3 | negated;
        output_modifier = absolute = negated = 0;
    }
    if (flags & SELECTS_BYTE)
        in->immediate = (halves & 1) << 1 | (halves & 2) >> 1;
    if (number < FIRST_VOP2) {
        in->mask_result = comparison_mask(from, in, result);
    } else if (flags & WRITES_MASK) {
        in->mask_result = scalar_result(from, field(from->bits, 8, 7), MASK);
        absolute = halves = 0;
    }
    if (flags & SELECTS_LANES) {
        in->fetch_inactive = halves & 1;
        in->bound_control = halves & 2;
    }
    bool in_one_lane = mnemonic_has(in, "v_s_");
    in->result = flags & SCALAR_RESULT || in_one_lane ? scalar_result(from, result, operation->result)
                                                      : vgpr_operand(result, operation->result);
    in->result.high = is_16_bit(operation->result) && halves & 8;
    in->result.clears_other_half = clears_upper_half(from, in, number);
    for (int i = 0; i < 3; i++) {
        struct operand *source = &in->sources[i];
        if (i == 2 && flags & ACCUMULATES) {
            *source = in->result;
            continue;
        }
        *source = unpacked_source(from, long_source_code(from, i), operation->sources[i], flags);
        source->high = is_16_bit(source->type) && field(halves, i, 1);
        source->absolute = field(absolute, i, 1);
        source->negate = source->negate_second = field(negated, i, 1);
    }
    in->clamp = field(from->bits, 15, 1);
    in->output_modifier = output_modifier;
    if (in_one_lane)
        run_in_one_lane(in);
    return finish_long(from, in);
}

// In CDNA's matrix instructions, the bits of the modifiers say which matrices are in accumulation registers.
static bool decode_mfma(struct decoding *from, struct instruction *in) {
    const struct operation *operation = in->operation;
    bool sums_in_agprs = field(from->bits, 15, 1) || !has_unified_registers(from->target);
    in->result = vgpr_operand(field(from->bits, 0, 8) + FIRST_AGPR * sums_in_agprs, operation->result);
    for (int i = 0; i < 3; i++) {
        struct operand *source = &in->sources[i];
        unsigned code = field(from->bits, 32 + 9 * i, 9);
        enum type element = mnemonic_has(in, "_f64_") ? F64 : B32;
        *source = source_operand(from, code, code < CODE_FIRST_VGPR ? element : operation->sources[i]);
        if (source->kind == VGPR && (i == 2 ? sums_in_agprs : field(from->bits, 59 + i, 1)))
            source->index += FIRST_AGPR;
    }
    bool broadcasts = field(from->bits, 8, 7) || field(from->bits, 61, 3);
    return !broadcasts && !from->has_literal;
}

// One word of a pair of registers, or of a constant.
static struct operand word_of(struct operand pair, bool upper, bool negate, enum type type) {
    if (pair.kind == CONSTANT)
        return (struct operand){(u32)(pair.constant >> 32 * upper), SGPR_ZERO, CONSTANT, type,
                                .negate = negate};
    return (struct operand){0, pair.index + (pair.kind && upper), pair.kind, type, .negate = negate};
}

static bool decode_packed_words(struct decoding *from, struct instruction *in, unsigned first_words,
                                unsigned second_words) {
    const struct operation *operation = in->operation;
    in->result = vgpr_operand(field(from->bits, 0, 8), B64);
    in->clamp = field(from->bits, 15, 1);
    struct instruction lower = *in, upper = *in;
    lower.result = word_of(in->result, false, false, operation->result);
    upper.result = word_of(in->result, true, false, operation->result);
    for (int i = 0; i < 3 && operation->sources[i]; i++) {
        enum type type = operation->sources[i];
        unsigned code = field(from->bits, 32 + 9 * i, 9);
        in->sources[i] = source_operand(from, code, code >= 240 && code <= 248 ? type : B64);
        lower.sources[i] =
            word_of(in->sources[i], field(first_words, i, 1), field(from->bits, 61 + i, 1), type);
        upper.sources[i] =
            word_of(in->sources[i], field(second_words, i, 1), field(from->bits, 8 + i, 1), type);
    }
    if (operation->result == B32) // the move takes one word from each source
        upper.sources[0] = word_of(in->sources[1], field(first_words, 1, 1), false, B32);
    run_together(in, lower, upper);
    return !from->has_literal;
}

bool decode_vop3p(struct decoding *from, struct instruction *in) {
    const struct operation *operation = CHOOSE(from, in, vop3p, field(from->bits, 16, 7));
    if (!operation)
        return false;
    u32 flags = operation->flags;
    unsigned first_halves = field(from->bits, 11, 3);
    unsigned second_halves = field(from->bits, 59, 2) | field(from->bits, 14, 1) << 2;
    if (flags & MATRIX && from->generation == 9)
        return decode_mfma(from, in);
    if (flags & PACKED_WORDS)
        return decode_packed_words(from, in, first_halves, second_halves);
    if (flags & MATRIX && from->generation == 12 && from->wave_size == 64) // its layout is not known here
        return false;
    // A wave of 64 spreads a matrix's accumulator over half as many registers.
    enum type result = flags & MATRIX && from->wave_size == 64 ? B128 : operation->result;
    in->result = vgpr_operand(field(from->bits, 0, 8), result);
    in->result.high = flags & HIGH_HALF;
    in->clamp = field(from->bits, 15, 1);
    // For integer dot products and matrices, the negation bits say which sources are signed.
    in->immediate = field(from->bits, 61, 3);
    for (int i = 0; i < 3; i++) {
        enum type type = flags & MATRIX && i == 2 ? result : operation->sources[i];
        if (flags & MIXED)
            type = field(second_halves, i, 1) ? F16 : F32;
        struct operand *source = &in->sources[i];
        *source = source_operand(from, long_source_code(from, i), type);
        if (type == B32)
            continue;
        source->high = type != F32 && field(first_halves, i, 1);
        source->second_low = !field(second_halves, i, 1);
        source->negate = field(from->bits, 61 + i, 1);
        source->negate_second = field(from->bits, 8 + i, 1);
        source->absolute = (flags & MIXED || type == F32) && source->negate_second;
    }
    return finish_long(from, in);
}

bool decode_vopd(struct decoding *from, struct instruction *in) {
    struct instruction x = {}, y = {};
    if (from->wave_size != 32 || !CHOOSE(from, &x, vopd, field(from->bits, 22, 4)) ||
        !CHOOSE(from, &y, vopd, field(from->bits, 17, 5)))
        return false;
    // One result is in an even register and the other in an odd one.
    unsigned x_result = field(from->bits, 56, 8), y_result = 2 * field(from->bits, 49, 7) + !(x_result & 1);
    decode_short_operands(from, &x, field(from->bits, 0, 9), field(from->bits, 9, 8), x_result);
    decode_short_operands(from, &y, field(from->bits, 32, 9), field(from->bits, 41, 8), y_result);
    in->mnemonic = x.mnemonic;
    in->operation = x.operation->flags & ROUNDS ? x.operation : y.operation;
    run_together(in, x, y);
    return true;
}
