// Turns a memory instruction's addresses into the host's pointers, whichever space they are in.
#pragma once

#include "lanes.h"

#define locate VARIANT(locate)

struct access {
    u8 *at[LANES] __attribute__((aligned(128))); // only the active lanes' are meaningful
    u32 active;
    u32 in_lds, in_scratch, in_device, across_pcie; // which lanes go where
    u32 nowhere[4];                                 // zeros, for lanes beyond the LDS or a buffer
};

INLINE bool is_contiguous(const struct access *access, u32 size) {
    uintptr_t differences = 0;
    EACH_LANE differences |= ((uintptr_t)access->at[lane] - lane * size) ^ (uintptr_t)access->at[0];
    return !differences;
}

// The lanes whose memory other waves can reach.
INLINE u32 sharing_lanes(const struct access *access) {
    return access->in_lds | access->in_device | access->across_pcie;
}

// Faults unless every active lane may read, or write, `size` bytes at its address plus `offset`.
void locate(struct wave *wave, const struct instruction *in, i32 offset, u32 size, bool writes,
            struct access *access);
