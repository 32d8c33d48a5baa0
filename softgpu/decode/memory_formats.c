// The vector memory formats: DS, FLAT with its scratch and global forms, and MUBUF.
#include "formats.h"

#define NO_BASE_ON_GCN 127

// Where a bit says so, data lies in the accumulation registers.
static unsigned data_bank(const struct decoding *from, unsigned bit) {
    return has_unified_registers(from->target) && field(from->bits, bit, 1) ? FIRST_AGPR : 0;
}

static u8 memory_touched(const struct operation *operation, enum space space, bool is_atomic) {
    static const u8 reached[] = {
        [SPACE_FLAT] = UINT8_MAX,
        [SPACE_GLOBAL] = READS_GLOBAL | WRITES_GLOBAL,
        [SPACE_LDS] = TOUCHES_LDS,
        [SPACE_BUFFER] = 0, // nearly always scratch
    };
    u8 kinds = is_atomic                           ? UPDATES_LDS | WRITES_GLOBAL
               : strstr(operation->name, "load_")  ? READS_LDS | READS_GLOBAL
               : strstr(operation->name, "store_") ? WRITES_LDS | WRITES_GLOBAL
                                                   : 0;
    return kinds & reached[space];
}

static void decode_data(const struct decoding *from, struct instruction *in, unsigned data,
                        unsigned second_data, unsigned result, bool atomic_returns) {
    const struct operation *operation = in->operation;
    in->sources[DATA] = vgpr_operand(data, operation->sources[DATA]);
    in->sources[SECOND_DATA] = vgpr_operand(second_data, operation->sources[SECOND_DATA]);
    bool is_atomic = !strncmp(operation->name, "atomic_", 7);
    in->result = vgpr_operand(result, !is_atomic || atomic_returns ? operation->result : NONE);
    in->touched = memory_touched(operation, in->space, is_atomic);
    in->result.high = in->sources[DATA].high = operation->flags & HIGH_HALF;
    in->result.clears_other_half = from->target->features & HAS_SRAMECC; // ECC covers whole registers
}

// An operation on the caches has no lanes, and takes no ticket.
static bool is_for_caches(struct instruction *in) {
    if (!in->operation->sources[ADDRESS])
        in->unit = UNIT_SCALAR;
    return in->unit == UNIT_SCALAR;
}

// `first` is GLC, or CDNA3's SC0. `second` is DLC or SC1, where that has to do with coherence.
static void decode_cache_bits(const struct decoding *from, struct instruction *in, bool first, bool second) {
    bool is_cdna3 = has_many_l2_caches(from->target);
    in->coherent = first || (is_cdna3 && second);
    if (from->generation == 10)
        in->caches = first * NEAR_CACHE | second * FAR_CACHE;
    else
        in->caches = (is_cdna3 ? second : first) * VECTOR_CACHES;
}

bool decode_ds(struct decoding *from, struct instruction *in) {
    unsigned gds_bit = from->generation < 10 ? 16 : 17, bank = data_bank(from, 25);
    const struct operation *operation = CHOOSE(from, in, ds, field(from->bits, gds_bit + 1, 8));
    if (!operation || field(from->bits, gds_bit, 1)) // GDS is for graphics
        return false;
    in->space = SPACE_LDS;
    in->limited_by_m0 = from->generation == 8;
    in->sources[ADDRESS] = vgpr_operand(field(from->bits, 32, 8), operation->sources[ADDRESS]);
    decode_data(from, in, bank + field(from->bits, 40, 8), bank + field(from->bits, 48, 8),
                bank + field(from->bits, 56, 8), mnemonic_has(in, "_rtn_"));
    in->immediate = field(from->bits, 0, 16);
    if (operation->flags & TWO_ADDRESSES) {
        bool far = mnemonic_has(in, "stride64") || mnemonic_has(in, "st64");
        unsigned stride = operation->parameter * (far ? 64 : 1);
        in->immediate = field(from->bits, 0, 8) * stride;
        in->second_offset = field(from->bits, 8, 8) * stride;
    }
    return true;
}

// What the generations keep in different places.
static bool choose_access(const struct decoding *from, struct instruction *in, const struct opcode *own,
                          unsigned number) {
    return CHOOSE(from, in, transfer, number) || choose_operation(from, in, own, number);
}

struct flat_fields {
    unsigned address, base, data, result;
    bool has_base;
    bool scratch_has_address;
    bool returns;
};

static bool decode_flat_operands(struct decoding *from, struct instruction *in, struct flat_fields fields) {
    if (in->space > SPACE_GLOBAL)
        return false;
    if (is_for_caches(in))
        return true;
    unsigned second_data = fields.data + register_count(in->operation->sources[DATA], 0);
    decode_data(from, in, fields.data, second_data, fields.result, fields.returns);
    bool has_base = in->space != SPACE_FLAT && fields.has_base;
    enum type address_type = has_base ? B32 : B64, base_type = B64;
    if (in->space == SPACE_SCRATCH) {
        address_type = fields.scratch_has_address ? B32 : NONE;
        base_type = B32;
    }
    in->sources[ADDRESS] = vgpr_operand(fields.address, address_type);
    in->sources[BASE] = source_operand(from, fields.base, has_base ? base_type : NONE);
    return true;
}

bool decode_flat(struct decoding *from, struct instruction *in) {
    u64 bits = from->bits;
    if (!choose_access(from, in, flat_opcodes, field(bits, 18, 7)))
        return false;
    unsigned bank = data_bank(from, 55), base = field(bits, 48, 7);
    struct flat_fields fields = {
        field(bits, 32, 8),
        base,
        bank + field(bits, 40, 8),
        bank + field(bits, 56, 8),
        .has_base = base != NO_BASE_ON_GCN && !is_null(from, base),
    };
    if (from->generation == 11) {
        in->space = field(bits, 16, 2);
        fields.returns = field(bits, 14, 1);
        fields.scratch_has_address = field(bits, 55, 1);
    } else {
        in->space = field(bits, 14, 2);
        fields.returns = field(bits, 16, 1);
        fields.scratch_has_address = from->generation == 10 ? is_null(from, base) : !fields.has_base;
        if (places_scratch(from->target))
            fields.scratch_has_address = field(bits, 13, 1);
        else if (field(bits, 13, 1)) // a load straight into LDS
            return false;
    }
    decode_cache_bits(from, in, fields.returns, field(bits, from->generation == 10 ? 12 : 25, 1));
    unsigned offset_bits = from->generation == 10 ? 12 : 13;
    in->immediate =
        in->space == SPACE_FLAT ? (i32)field(bits, 0, offset_bits - 1) : signed_field(bits, 0, offset_bits);
    if (from->generation == 8 && field(bits, 0, 16)) // it has neither offsets nor other spaces
        return false;
    return decode_flat_operands(from, in, fields);
}

bool decode_vflat(struct decoding *from, struct instruction *in) {
    u64 bits = from->bits;
    if (!choose_access(from, in, flat_opcodes, field(bits, 14, 8)))
        return false;
    in->space = field(bits, 24, 2);
    static const u8 caches_within_scope[] = {0, NEAR_CACHE, VECTOR_CACHES, VECTOR_CACHES};
    in->caches = caches_within_scope[field(bits, 50, 2)];
    in->coherent = in->caches;
    in->immediate = signed_field(from->words[2], 8, 24);
    unsigned base = field(bits, 0, 7);
    struct flat_fields fields = {
        field(from->words[2], 0, 8),
        base,
        field(bits, 55, 8),
        field(bits, 32, 8),
        .has_base = !is_null(from, base),
        .scratch_has_address = field(bits, 49, 1),
        .returns = field(bits, 52, 1),
    };
    return decode_flat_operands(from, in, fields);
}

// Compute code addresses a buffer with an offset in a vector register or without one, but with no index.
bool decode_mubuf(struct decoding *from, struct instruction *in) {
    u64 bits = from->bits;
    if (!choose_access(from, in, mubuf_opcodes, field(bits, 18, from->generation < 10 ? 7 : 8)))
        return false;
    decode_cache_bits(from, in, field(bits, 14, 1), field(bits, 15, 1));
    if (is_for_caches(in))
        return true;
    bool is_gfx11 = from->generation == 11, has_offset = field(bits, is_gfx11 ? 54 : 12, 1);
    bool has_index = field(bits, is_gfx11 ? 55 : 13, 1), into_lds = !is_gfx11 && field(bits, 16, 1);
    unsigned data = data_bank(from, 55) + field(bits, 40, 8);
    in->space = SPACE_BUFFER;
    in->immediate = field(bits, 0, 12);
    decode_data(from, in, data, 0, data, false);
    in->sources[ADDRESS] = vgpr_operand(field(bits, 32, 8), has_offset ? B32 : NONE);
    in->sources[BUFFER_OFFSET] = source_operand(from, field(bits, 56, 8), B32);
    in->sources[BASE] = source_operand(from, 4 * field(bits, 48, 5), B128);
    return !has_index && !into_lds && !from->has_literal && in->sources[BASE].kind == SGPR;
}
