// DPP and SDWA: the words that make a vector instruction read other lanes, or parts of registers.
#include "formats.h"

bool is_dpp(const struct decoding *from, unsigned code) {
    return code == CODE_DPP16 ||
           (from->generation >= 10 && (code == CODE_DPP8 || code == CODE_DPP8_FETCH_INACTIVE));
}

bool is_sdwa(const struct decoding *from, unsigned code) {
    return code == CODE_SDWA && from->generation < 11;
}

static int within_row(int lane, int place) { return place >= 0 && place < 16 ? (lane & ~15) + place : -1; }

// The controls of GCN that reach beyond a row of 16.
static int dpp_source_in_wave(struct decoding *from, unsigned control, int lane) {
    from->invalid |= from->generation >= 10;
    switch (control) {
    case 0x130: return lane < 63 ? lane + 1 : -1; // wave_shl
    case 0x134: return (lane + 1) & 63;           // wave_rol
    case 0x138: return lane - 1;                  // wave_shr
    case 0x13c: return (lane - 1) & 63;           // wave_ror
    case 0x142: return (lane & ~15) - 1;          // row_bcast:15
    case 0x143: return lane >= 32 ? 31 : -1;      // row_bcast:31
    default: from->invalid = true; return -1;
    }
}

// Which lane a lane reads, or -1 for none.
static int dpp16_source(struct decoding *from, unsigned control, int lane) {
    int amount = control & 15, place = lane % 16;
    switch (control) {
    case 0x000 ... 0x0ff: return (lane & ~3) + field(control, 2 * (lane & 3), 2); // quad_perm
    case 0x101 ... 0x10f: return within_row(lane, place + amount);                // row_shl
    case 0x111 ... 0x11f: return within_row(lane, place - amount);                // row_shr
    case 0x121 ... 0x12f: return within_row(lane, (place - amount) & 15);         // row_ror
    case 0x140: return lane ^ 15;                                                 // row_mirror
    case 0x141: return lane ^ 7;                                                  // row_half_mirror
    case 0x150 ... 0x15f:                                                         // row_share, row_newbcast
        from->invalid |= from->target->isa < GFX90A;
        return within_row(lane, amount);
    case 0x160 ... 0x16f: // row_xmask
        from->invalid |= from->generation < 10;
        return lane ^ amount;
    default: return dpp_source_in_wave(from, control, lane);
    }
}

static void decode_dpp16(struct decoding *from, struct instruction *in, u32 word, struct dpp *dpp) {
    in->fetch_inactive = from->generation >= 10 && field(word, 18, 1);
    in->bound_control = field(word, 19, 1);
    for (int lane = 0; lane < 64; lane++) {
        int source = dpp16_source(from, field(word, 8, 9), lane);
        dpp->source_lane[lane] = source < 0 ? lane : source;
        dpp->crosses_halves |= dpp->source_lane[lane] / 32 != lane / 32;
        dpp->in_range |= (u64)(source >= 0) << lane;
        dpp->rows_and_banks |= (u64)(field(word, 24 + lane / 4 % 4, 1) & field(word, 28 + lane / 16, 1))
                               << lane;
    }
}

static void decode_dpp8(struct instruction *in, unsigned code, u32 word, struct dpp *dpp) {
    in->fetch_inactive = code == CODE_DPP8_FETCH_INACTIVE;
    in->bound_control = true;
    dpp->in_range = dpp->rows_and_banks = UINT64_MAX;
    for (int lane = 0; lane < 64; lane++)
        dpp->source_lane[lane] = (lane & ~7) + field(word, 8 + 3 * (lane % 8), 3);
}

bool decode_dpp(struct decoding *from, struct instruction *in, unsigned code) {
    unsigned registers = register_count(in->sources[0].type, 0);
    if (from->has_literal || in->operation->flags & (PACKED | PACKED_WORDS | WHOLE_WAVE) || !registers ||
        registers > (has_unified_registers(from->target) ? 2 : 1))
        return false;
    u32 word = from->words[from->literal_word++];
    struct dpp dpp = {};
    if (code == CODE_DPP16)
        decode_dpp16(from, in, word, &dpp);
    else
        decode_dpp8(in, code, word, &dpp);

    struct operand *source = &in->sources[0];
    enum type whole = registers == 2 ? B64 : B32;
    struct instruction gather =
        helper_part("dpp_begin", vgpr_operand(source->index, whole), vgpr_operand(VGPR_SPARE, whole));
    gather.dpp = memcpy(allocate(sizeof dpp), &dpp, sizeof dpp);
    gather.fetch_inactive = in->fetch_inactive;
    gather.bound_control = in->bound_control;
    struct instruction compute = *in;
    compute.sources[0].index = VGPR_SPARE;
    add_part(in, gather);
    add_part(in, compute);
    add_part(in, helper_part("dpp_end", (struct operand){}, (struct operand){}));
    return true;
}

enum { SELECT_LOW_HALF = 4, SELECT_HIGH_HALF, SELECT_WHOLE };

// A part that moves the selected byte or half between its place and the low bits.
static struct instruction selecting_part(const char *name, struct operand source, struct operand result,
                                         unsigned selection, enum sdwa_rest rest) {
    struct instruction part = helper_part(name, source, result);
    part.selection = selection < SELECT_LOW_HALF
                         ? (struct selection){8 * selection, 8, rest}
                         : (struct selection){16 * (selection - SELECT_LOW_HALF), 16, rest};
    return part;
}

static bool needs_no_part(const struct operand *operand, unsigned selection) {
    return selection == SELECT_WHOLE || (is_16_bit(operand->type) && selection >= SELECT_LOW_HALF);
}

// Makes `operand` the part that `selection` names. Only a byte, or half of a word, needs a part to fetch it.
static void select_source(struct instruction *in, struct operand *operand, unsigned spare, unsigned selection,
                          bool extends_sign) {
    if (needs_no_part(operand, selection)) {
        operand->high = selection == SELECT_HIGH_HALF;
        return;
    }
    struct operand whole = {operand->constant, operand->index, operand->kind, B32};
    add_part(in, selecting_part("sdwa_extract", whole, vgpr_operand(spare, B32), selection,
                                extends_sign ? REST_SIGN : REST_ZERO));
    operand->kind = VGPR;
    operand->index = spare;
    operand->constant = 0;
}

bool decode_sdwa(struct decoding *from, struct instruction *in) {
    if (from->has_literal || in->operation->flags & (PACKED | WHOLE_WAVE))
        return false;
    u32 word = from->words[from->literal_word++];
    bool compares = !in->result.kind;
    in->clamp = !compares && field(word, 13, 1);
    in->output_modifier = compares ? 0 : field(word, 14, 2);
    if (compares && from->generation > 8 && field(word, 15, 1) && in->mask_result.index == SGPR_VCC)
        in->mask_result = scalar_result(from, field(word, 8, 7), MASK);
    for (int i = 0; i < 2; i++) {
        struct operand *source = &in->sources[i];
        if (field(word, 23 + 8 * i, 1))
            *source = source_operand(from, source->index, source->type);
        source->negate = field(word, 20 + 8 * i, 1);
        source->absolute = field(word, 21 + 8 * i, 1);
    }

    struct instruction compute = *in;
    for (int i = 0; i < 2 && in->sources[i].kind; i++) {
        unsigned selection = field(word, 16 + 8 * i, 3);
        from->invalid |= selection > SELECT_WHOLE || register_count(in->sources[i].type, 0) != 1;
        select_source(in, &compute.sources[i], VGPR_SPARE + i, selection, field(word, 19 + 8 * i, 1));
    }
    unsigned selection = compares ? SELECT_WHOLE : field(word, 8, 3);
    enum sdwa_rest rest = selection == SELECT_WHOLE ? REST_ZERO : field(word, 11, 2);
    from->invalid |= selection > SELECT_WHOLE || rest > REST_KEPT || from->has_literal;
    bool is_direct = needs_no_part(&in->result, selection) && rest != REST_SIGN;
    compute.result.high = is_direct && selection == SELECT_HIGH_HALF;
    compute.result.clears_other_half = !is_direct || rest == REST_ZERO;
    if (!is_direct)
        compute.result.index = VGPR_SPARE;
    add_part(in, compute);
    if (!is_direct)
        add_part(in, selecting_part("sdwa_insert", vgpr_operand(VGPR_SPARE, B32),
                                    vgpr_operand(in->result.index, B32), selection, rest));
    return true;
}
