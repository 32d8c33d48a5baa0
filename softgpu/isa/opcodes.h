// The encoding tables. tests/softgpu/test_encodings.py holds every row against LLVM's disassembler.
#pragma once

#include "targets.h"

// Opcodes were renumbered twice: GCN's numbers also serve CDNA, RDNA1's RDNA2, and RDNA3's RDNA4.
struct opcode {
    i16 gcn, rdna1, rdna3;
    const char *mnemonic;
    const char *meaning;   // the operation, where that is not the mnemonic
    enum isa since, until; // the first and the last set that has it, where its numbers do not say so
};

enum { NO = -1 }; // in the place of a number

// Each table ends with a null mnemonic.
extern const struct opcode sop1_opcodes[], sop2_opcodes[], sopc_opcodes[], sopk_opcodes[], sopp_opcodes[],
    smem_opcodes[], vop3p_opcodes[], vopd_opcodes[], ds_opcodes[];

// Numbered as in VOP3: comparisons from 0, then VOP2 and VOP1.
extern const struct opcode valu_opcodes[];
enum { FIRST_VOP2 = 256 };
INLINE unsigned first_vop1(const struct target *target) { return is_gcn(target) ? 320 : 384; }

// The flat and buffer formats share their loads and stores. The instruction puts "global_" or the like first.
extern const struct opcode transfer_opcodes[], flat_opcodes[], mubuf_opcodes[];

// Null if the target has no such row.
INLINE const struct opcode *find_opcode(const struct opcode *table, const struct target *target, int number) {
    for (const struct opcode *row = table; row->mnemonic; row++) {
        int own = is_gcn(target) ? row->gcn : target->major == 10 ? row->rdna1 : row->rdna3;
        if (own == number && target->isa >= row->since && (!row->until || target->isa <= row->until))
            return row;
    }
    return NULL;
}
