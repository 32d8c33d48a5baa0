// A decoded instruction. Decoders know encodings and produce these; operations know meanings and run them.
#pragma once

#include "targets.h"

struct wave;
struct instruction;
typedef void handler(struct wave *wave, const struct instruction *in);

// Scalar registers are numbered as on gfx11. Those from 128 up exist only in the interpreter.
enum {
    SGPR_VCC = 106,
    SGPR_TTMP = 108,
    SGPR_NULL = 124,
    SGPR_M0 = 125,
    SGPR_EXEC = 126,
    SGPR_ZERO = 128, // a pair that always reads 0
    SGPR_SCC = 130,
    SGPR_DPP_EXEC = 132,
    SGPR_FLAT_SCRATCH = 134,
    SGPR_SINK = 136, // takes what is written to `null`
    SGPR_COUNT = SGPR_SINK + 16,
};

enum {
    VGPR_COUNT = 256,
    FIRST_AGPR = VGPR_COUNT,              // CDNA's accumulation registers follow the others
    VGPR_SPARE = FIRST_AGPR + VGPR_COUNT, // a pair that holds values between the parts of one instruction
    VGPR_ROWS = VGPR_SPARE + 2,
};

// The upper halves of the flat addresses that mean LDS and private memory.
#define LDS_APERTURE 0x10000u
#define SCRATCH_APERTURE 0x20000u

// Operations see 16-bit operands widened: U16 and I16 to 32 bits, and F16 to a float.
enum type : u8 {
    NONE,
    U16,
    I16,
    F16,
    F16_BITS, // an f16 that is not converted
    B32,
    F32,
    F16X2,
    BF16X2,
    INTEGERS16X2,
    B64,
    I64,
    F64,
    F64_BITS,
    B96,
    B128,
    B256,
    B512,
    B1024,
    MASK, // one bit for each lane, in scalar registers
};

enum operand_kind : u8 { ABSENT, VGPR, SGPR, CONSTANT };

// Why an operand cannot be used just as it lies in its register. A wave has the mask of those that apply.
enum staging : u8 {
    STAGE_ALWAYS = 1,
    STAGE_FLUSH_F32_SOURCE = 2,
    STAGE_FLUSH_F32_RESULT = 4,
};

struct operand {
    u64 constant; // a scalar's value is its register ORed with this
    u16 index;
    enum operand_kind kind;
    enum type type;
    u8 staging;
    bool high : 1; // a 16-bit value, or the first of a pair, lies in the register's upper half
    bool negate : 1;
    bool absolute : 1;
    bool second_low : 1; // the second of a pair lies in the lower half
    bool negate_second : 1;
    bool always_flush : 1;
    bool clears_other_half : 1; // of the register that takes a 16-bit result
};

enum operation_flags : u32 {
    WHOLE_WAVE = 1 << 0, // a vector operation that runs once, and not for each half of a wave of 64
    ENDS_BLOCK = 1 << 1,
    ROUNDS = 1 << 2,         // obeys the rounding mode of its result's type
    ROUNDS_AS_F64 = 1 << 3,  // obeys the f64 rounding mode, whatever its result
    TRANSCENDENTAL = 1 << 4, // and so flushes f32 denormals, unless it KEEPS_DENORMALS
    KEEPS_DENORMALS = 1 << 5,
    ACCUMULATES = 1 << 6, // the destination is also the last source
    WRITES_MASK = 1 << 7, // has a carry or the like, beside its result
    SCALAR_RESULT = 1 << 8,
    PACKED = 1 << 9, // runs on both halves of its registers
    MIXED = 1 << 10, // each source is f16 or f32, as the instruction says
    HIGH_HALF = 1 << 11,
    LITERAL_SECOND = 1 << 12,
    LITERAL_THIRD = 1 << 13,
    READS_VCC = 1 << 14,
    TWO_ADDRESSES = 1 << 15,
    SELECTS_LANES = 1 << 16, // op_sel holds "fetch inactive" and "bound control"
    MATRIX = 1 << 17,
    OUT_OF_ORDER = 1 << 18, // its scalar result arrives later, like a scalar load's
    OUTLASTS_ALU = 1 << 19, // like a memory instruction, it leaves time for any transcendental
    FLUSHES = 1 << 20,      // f32 denormals, whatever the mode
    PACKED_WORDS = 1 << 21, // runs on both registers of its pairs
    TRUTH_TABLE = 1 << 22,  // the bits of the modifiers hold one
    SELECTS_BYTE = 1 << 23, // op_sel names a byte of the source
};

// What an instruction means, whatever its encoding. Most are named after their gfx11 mnemonic.
struct operation {
    const char *name;
    handler *run;
    enum type result;
    enum type sources[3];
    u32 flags;
    u32 parameter;       // tells apart the operations that share a handler
    handler *saturating; // runs instead when an integer operation has the clamp bit
};

enum unit : u8 { UNIT_SCALAR, UNIT_SCALAR_MEMORY, UNIT_VECTOR, UNIT_MEMORY };
enum space : u8 { SPACE_FLAT, SPACE_SCRATCH, SPACE_GLOBAL, SPACE_LDS, SPACE_BUFFER };

// A near cache serves one compute unit, and a far one some of them: RDNA's L1, or the L2 of a die of CDNA3.
enum { NEAR_CACHE = 1, FAR_CACHE = 2, SCALAR_CACHE = 4, VECTOR_CACHES = NEAR_CACHE | FAR_CACHE };

// What an instruction may do to memory that other waves see.
enum {
    READS_LDS = 1,
    WRITES_LDS = 2,
    UPDATES_LDS = 4,
    READS_GLOBAL = 8,
    WRITES_GLOBAL = 16,
    TOUCHES_LDS = READS_LDS | WRITES_LDS | UPDATES_LDS,
};

// Where a memory instruction keeps its operands.
enum { ADDRESS, DATA, SECOND_DATA, BASE, BUFFER_OFFSET = SECOND_DATA };

struct dpp {
    u64 rows_and_banks; // the lanes that may be written
    u64 in_range;       // the lanes whose source lane exists
    bool crosses_halves;
    u8 source_lane[64];
};

// The bits of a register that SDWA reads or writes, and what stands in the place of the others.
enum sdwa_rest : u8 { REST_ZERO, REST_SIGN, REST_KEPT };
struct selection {
    u8 first, width;
    enum sdwa_rest rest;
};

struct instruction {
    handler *run;
    struct operand sources[4];
    struct operand result;
    struct operand mask_result;
    const struct operation *operation;
    handler *run_half; // what `run` does for each half of a wave of 64
    // An instruction that does several things, one after the other: VOPD, packed arithmetic, DPP, SDWA.
    struct instruction *parts;
    struct dpp *dpp;
    const char *mnemonic;
    u64 address;
    i32 immediate; // an offset, or whatever number the instruction carries
    i32 second_offset;
    u8 part_count;
    u8 size;
    enum unit unit;
    enum space space;
    u8 output_modifier; // 1 to 3: times 2, times 4, halved
    bool clamp;
    bool coherent; // it has a scope, so another wave may be writing what it reads
    u8 caches;     // those that an access passes by, or that an invalidation of some scope reaches
    u8 touched;    // memory that other waves see
    bool fetch_inactive;
    bool bound_control;
    bool limited_by_m0; // gfx8's LDS ends where M0 says
    struct selection selection;
};

// Writes the mnemonic and the operands, in the assembler's words.
void describe_instruction(const struct instruction *in, unsigned wave_size, char *text, size_t capacity);

// What a memory instruction puts before its mnemonic, such as "global_".
const char *mnemonic_prefix(const struct instruction *in);

void free_instruction(struct instruction *in);

INLINE bool is_16_bit(enum type type) { return type >= U16 && type <= F16_BITS; }

INLINE unsigned register_count(enum type type, unsigned wave_size) {
    switch (type) {
    case NONE: return 0;
    case B64 ... F64_BITS: return 2;
    case B96: return 3;
    case B128: return 4;
    case B256: return 8;
    case B512: return 16;
    case B1024: return 32;
    case MASK: return wave_size / 32;
    default: return 1;
    }
}
