// The scalar formats: SOP1, SOP2, SOPC, SOPK, SOPP and SMEM.
#include "formats.h"

static bool decode_scalar_alu(struct decoding *from, struct instruction *in) {
    const struct operation *operation = in->operation;
    unsigned result = field(from->bits, 16, 7);
    in->sources[0] = source_operand(from, field(from->bits, 0, 8), operation->sources[0]);
    in->sources[1] = source_operand(from, field(from->bits, 8, 8), operation->sources[1]);
    in->result = scalar_result(from, result, operation->result);
    in->immediate = field(from->bits, 0, 8);
    if (operation->name[0] != 'v')
        return true;

    // Scalar floating point is the vector operation, in one lane.
    in->sources[0].high = mnemonic_has(in, "_hi_");
    in->sources[2] =
        source_operand(from, operation->flags & ACCUMULATES ? result : CODE_LITERAL, operation->sources[2]);
    if (operation->flags & LITERAL_SECOND) {
        struct operand literal = in->sources[2];
        in->sources[2] = in->sources[1];
        in->sources[1] = literal;
    }
    run_in_one_lane(in);
    return true;
}

bool decode_sop1(struct decoding *from, struct instruction *in) {
    return CHOOSE(from, in, sop1, field(from->bits, 8, 8)) && decode_scalar_alu(from, in);
}

bool decode_sop2(struct decoding *from, struct instruction *in) {
    return CHOOSE(from, in, sop2, field(from->bits, 23, 7)) && decode_scalar_alu(from, in);
}

bool decode_sopc(struct decoding *from, struct instruction *in) {
    if (!CHOOSE(from, in, sopc, field(from->bits, 16, 7)) || !decode_scalar_alu(from, in))
        return false;
    in->immediate = field(from->bits, 8, 8);
    return true;
}

// The register is the result, the first of two sources, or both. The constant is the last source.
bool decode_sopk(struct decoding *from, struct instruction *in) {
    unsigned code = field(from->bits, 16, 7);
    const struct operation *operation = CHOOSE(from, in, sopk, field(from->bits, 23, 5));
    if (!operation)
        return false;
    in->immediate =
        mnemonic_has(in, "_u32") ? (i32)field(from->bits, 0, 16) : signed_field(from->bits, 0, 16);
    in->result = scalar_result(from, code, operation->result);
    struct operand *source = in->sources;
    if (operation->sources[1])
        *source++ = source_operand(from, mnemonic_has(in, "_imm32_") ? CODE_LITERAL : code, B32);
    *source = constant_operand(in->immediate, B32);
    return true;
}

bool decode_sopp(struct decoding *from, struct instruction *in) {
    if (!CHOOSE(from, in, sopp, field(from->bits, 16, 7)))
        return false;
    in->immediate = signed_field(from->bits, 0, 16);
    if (in->operation->flags & READS_VCC)
        in->sources[0] = source_operand(from, SGPR_VCC, MASK);
    return true;
}

bool decode_smem(struct decoding *from, struct instruction *in) {
    bool is_gfx12 = from->generation == 12;
    const struct operation *operation =
        CHOOSE(from, in, smem, is_gfx12 ? field(from->bits, 13, 6) : field(from->bits, 18, 8));
    if (!operation)
        return false;
    unsigned glc_bit = from->generation == 11 ? 14 : 16;
    in->coherent = is_gfx12 ? field(from->bits, 21, 2) : field(from->bits, glc_bit, 1);
    in->touched = operation->sources[0] && operation->result ? READS_GLOBAL : 0;
    in->caches = in->coherent * SCALAR_CACHE;
    unsigned offset_code = field(from->bits, 57, 7);
    in->immediate = signed_field(from->bits, 32, is_gfx12 ? 24 : 21);
    if (from->generation < 10) {
        // Two bits say which offsets count. With neither, the number's field names a register.
        bool has_number = field(from->bits, 17, 1), has_register = field(from->bits, 14, 1);
        if (!has_register)
            offset_code = has_number ? CODE_ZERO : field(from->bits, 32, 7);
        in->immediate *= has_number;
    }
    in->result = scalar_result(from, field(from->bits, 6, 7), operation->result);
    in->sources[0] = source_operand(from, 2 * field(from->bits, 0, 6), operation->sources[0]);
    in->sources[1] = source_operand(from, offset_code, operation->sources[1]);
    return true;
}
