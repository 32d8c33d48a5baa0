// A code object's metadata note, from which HIP builds each launch.
#pragma once

#include "base.h"

struct argument {
    u32 offset, size;
    char *kind; // "by_value", "global_buffer", "hidden_block_count_x" and so on
};

struct kernel_metadata {
    char *name, *symbol;
    u32 argument_bytes, lds_bytes, scratch_bytes, max_group_lanes, vgprs, sgprs;
    u32 uses_dynamic_stack, uses_wgp_mode, wave_size;
    u32 argument_count;
    struct argument *arguments;
};

struct metadata {
    u32 kernel_count;
    struct kernel_metadata *kernels;
};

// False when the note is damaged. Either way, the caller frees what was read.
bool read_metadata(const u8 *note, size_t size, struct metadata *metadata);
void free_metadata(struct metadata *metadata);
