// The processors that the software GPU can be.
#pragma once

#include "base.h"

// Instruction sets, oldest first. Each is named after one of the processors that have it.
enum isa : u8 {
    GFX803 = 1,
    GFX900,
    GFX906,
    GFX908,
    GFX90A,
    GFX942,
    GFX950,
    GFX1010,
    GFX1012,
    GFX1030,
    GFX1100,
    GFX1150,
    GFX1200,
};

enum target_features : u8 {
    HAS_XNACK = 1 << 0, // it can retry an access after a page fault
    HAS_SRAMECC = 1 << 1,
    INTEGRATED = 1 << 2,
    TRANS_USE_HAZARD = 1 << 3, // a transcendental's result needs a wait before the next few VALU reads
};

struct target {
    const char *name;
    u8 elf_machine; // the low byte of a code object's e_flags
    u8 major, minor, stepping;
    enum isa isa;
    u32 lds_bytes;      // the most that one group can have
    u32 vgprs_per_simd; // counted for waves of 32
    u8 waves_per_simd;
    u8 clock_megahertz; // of the steady clock that kernels read
    u8 features;
};

extern const struct target targets[]; // the default comes first, and a null name last

// Writes the name with the state of each mode that the processor has, as in "gfx90a:sramecc+:xnack-".
void write_target_id(const struct target *target, bool xnack, char *text, size_t capacity);

// Whether a code object with these ELF flags was made for this processor, with XNACK as given.
bool runs_code_for(const struct target *target, bool xnack, u32 elf_flags);

// GCN and CDNA, whose waves all have 64 lanes.
INLINE bool is_gcn(const struct target *target) { return target->major < 10; }

INLINE unsigned native_wave_size(const struct target *target) { return is_gcn(target) ? 64 : 32; }

// A multiprocessor has four SIMDs. On RDNA they make two compute units, each with its own LDS.
#define SIMDS_PER_MULTIPROCESSOR 4
INLINE unsigned units_per_multiprocessor(const struct target *target) { return is_gcn(target) ? 1 : 2; }

// Its accumulation registers share one file with the other vector registers.
INLINE bool has_unified_registers(const struct target *target) {
    return target->isa >= GFX90A && is_gcn(target);
}

// CDNA3 and 4 are made of dies, whose L2 caches are not coherent with each other.
INLINE bool has_many_l2_caches(const struct target *target) {
    return target->isa >= GFX942 && is_gcn(target);
}

// The hardware finds a wave's scratch by itself, with no set-up in the kernel.
INLINE bool places_scratch(const struct target *target) {
    return target->isa >= GFX1100 || (target->isa >= GFX942 && is_gcn(target));
}
