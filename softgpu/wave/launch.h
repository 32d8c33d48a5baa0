// What a front says about a kernel that it launches, and what it may be told.
#pragma once

#include <stdatomic.h>

#include "targets.h"

// The period of the clock that stamps packets.
#define NANOSECONDS_PER_TICK 10

// An AQL kernel dispatch packet, which kernels may read.
struct dispatch_packet {
    u16 header, dimensions;
    u16 group_size[3], reserved;
    u32 grid_size[3];  // in work-items
    u32 scratch_bytes; // for each lane
    u32 lds_bytes;
    u64 descriptor;
    u64 arguments;
    u64 reserved_too;
    u64 completion_signal;
};

struct kernel_descriptor {
    u32 lds_bytes, scratch_bytes, argument_bytes, reserved;
    i64 entry_offset;
    u32 reserved_too[5];
    u32 resources3, resources1, resources2;
    u16 properties, preload;
    u32 reserved_last;
};

enum fault_kind { FAULT_NONE, FAULT_ADDRESS, FAULT_INSTRUCTION, FAULT_TRAP, FAULT_OTHER };

struct fault {
    enum fault_kind kind;
    u64 address;
    char cause[400];
};

struct launch {
    const struct target *target;
    struct code_cache *code;
    const char *kernel_name;
    struct dispatch_packet packet;
    u64 packet_address, queue_address, id;
    const atomic_bool *cancelled; // if there is one, setting it ends the kernel early
};

unsigned descriptor_wave_size(const struct target *target, const struct kernel_descriptor *descriptor);

// The vector registers that each lane gets from the file. Where that is unified, they count both kinds.
unsigned descriptor_vgprs(const struct target *target, const struct kernel_descriptor *descriptor);

// How many groups `units` compute units hold at a time.
unsigned resident_groups(const struct target *target, const struct kernel_descriptor *descriptor,
                         unsigned group_lanes, u64 lds_bytes, unsigned units);
