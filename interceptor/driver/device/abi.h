// What a translated kernel expects from the driver: docs/internals/launch-abi.md.
#pragma once

#include <stdint.h>

enum {
    VARIANT_SHARED_IN_GLOBAL = 1,
    VARIANT_HOST_ATOMICS = 2,
    VARIANT_RAGGED_ROWS = 4,
    VARIANT_LARGE_GRID = 8,
    VARIANT_STACK_DOUBLED = 16,  // Four bits count how often the default limit is doubled.
    VARIANT_CHECKED_ATOMICS = 512,
};
// Asked for with every kernel of a process, or with none.
enum { VARIANT_UNOPTIMISED = 256 };
enum {
    NEEDS_MESSAGES = 1,
    NEEDS_HEAP = 2,
    NEEDS_STACK_VARIANT = 4,
    NEEDS_HOST_ATOMICS_VARIANT = 8,
    NEEDS_RAGGED_ROWS_VARIANT = 16,
    NEEDS_ONE_WARP_PER_WAVE = 32,
    NEEDS_BLOCK_VARIANT = 64,
    NEEDS_CHECKED_ATOMICS_VARIANT = 128,
};
enum {
    STOP_NONE,
    STOP_TRAP,
    STOP_ASSERT,
    STOP_WARP_MASK,
    STOP_BAD_CALL,
    STOP_OVERFLOW,
    STOP_OUTSIDE_SURFACE,
    STOP_HOST_ATOMIC,
};

enum { MAX_PARAMETER_BYTES = 32764, DEFAULT_STACK_BYTES = 1024 };

// The most blocks along x that need no VARIANT_LARGE_GRID.
static inline uint32_t largest_small_grid(uint32_t block_x) {
    return block_x <= 32 ? 1 << 22 : (1 << 27) / block_x;
}

static inline unsigned stack_variant(uint64_t limit) {
    unsigned doublings = 0;
    while ((uint64_t)DEFAULT_STACK_BYTES << doublings < limit)
        doublings++;
    return doublings * VARIANT_STACK_DOUBLED;
}

// The trailer has the steady counter's period in nanoseconds, as a fixed-point number.
enum { STEADY_TICK_FRACTION_BITS = 24 };

struct trailer {
    uint64_t variables;
    uint64_t services;
    uint32_t grid[3];
    uint32_t first_block[3];
    uint32_t block[3];
    uint32_t dynamic_shared;
    uint64_t arena;
    uint32_t arena_stride;
    uint32_t dispatch_blocks[2];
    uint32_t multiprocessors;
    uint64_t workspace;
    uint32_t clock_khz;
    uint32_t steady_tick;
    uint64_t launch_number;
};
_Static_assert(sizeof(struct trailer) == 104, "the trailer's layout");

struct service_block {
    uint64_t status;
    uint64_t messages;
    uint32_t messages_size;
    uint32_t messages_claimed;
    uint64_t heap;
    uint64_t heap_size;
    uint64_t stopped;
    uint64_t pinned_ranges;
};

struct pinned_range {
    uint64_t start, size;
};

struct status_record {
    uint32_t stop;
    uint32_t has_messages;
    uint64_t stopped_launch;
};
