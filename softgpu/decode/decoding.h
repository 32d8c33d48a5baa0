// What the decoders of all formats share: operand codes, and the assembly of an instruction from parts.
#pragma once

#include "isa/instruction.h"
#include "isa/opcodes.h"

struct decoding {
    const struct target *target;
    unsigned generation; // 8 for gfx8, and so on
    const u32 *words;
    u64 bits; // the first two words
    unsigned wave_size;
    unsigned literal_word; // where a literal would lie
    bool has_literal;
    bool invalid;
};

enum { CODE_ZERO = 128, CODE_LITERAL = 255, CODE_FIRST_VGPR = 256 };

// Gives the instruction the operation of opcode `number`, or returns null when the target has none.
const struct operation *choose_operation(const struct decoding *from, struct instruction *in,
                                         const struct opcode *table, unsigned number);
#define CHOOSE(from, in, format, number) choose_operation(from, in, format##_opcodes, number)

INLINE bool mnemonic_has(const struct instruction *in, const char *part) {
    return strstr(in->mnemonic, part);
}

// Whether the code means the register that reads as zero and forgets what is written.
bool is_null(const struct decoding *from, unsigned code);

struct operand source_operand(struct decoding *from, unsigned code, enum type type);
struct operand scalar_result(struct decoding *from, unsigned code, enum type type);
struct operand vgpr_operand(unsigned index, enum type type);
struct operand constant_operand(u64 value, enum type type);

// Gives `in` one more thing to do, in the place of its own operation.
void add_part(struct instruction *in, struct instruction part);
struct instruction helper_part(const char *name, struct operand source, struct operand result);

// Makes `in` do two things that both read their sources before either writes.
void run_together(struct instruction *in, struct instruction first, struct instruction second);

// Makes a vector operation serve scalar operands, whatever EXEC holds. A comparison sets SCC.
void run_in_one_lane(struct instruction *in);

// Makes a packed operation run on the lower halves, and on the upper halves that `second_low` names.
void split_packed(struct instruction *in);

// Settles the size, the handlers and the operands' staging. Returns whether the instruction is valid.
bool finish_instruction(const struct decoding *from, struct instruction *in);
