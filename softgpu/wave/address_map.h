// The GPUs' address space: which addresses exist, and where the host keeps their bytes.
#pragma once

#include "base.h"

struct region {
    u64 start;
    u64 size;
    u64 readable_size; // compilers widen loads, so a little more may be read than written
    u8 *bytes;
    bool across_pcie; // host memory, which only some atomics reach
    bool read_only;
    void *owner; // the front's own record
};

// The region takes the place of any that it overlaps.
void map_region(struct region region);
void unmap_region(u64 start);
bool find_region(u64 address, struct region *found);

// The host's pointer to `size` bytes at a GPU address, or null unless it has them all in one piece.
void *host_pointer(u64 address, u64 size);

// Changes whenever a region goes away, so that copies of regions can be dropped.
u64 address_map_version(void);
