// Generated from recompile/abi/__init__.py by `python -m redwarp.recompile.abi.headers`.
// clang-format off
#pragma once

#include <stdint.h>

#ifdef __AMDGCN__
#define GLOBAL __attribute__((address_space(1)))
#define CONSTANT __attribute__((address_space(4)))
#define DEVICE_POINTER(type) type *
#else
#define DEVICE_POINTER(type) uint64_t
#endif

enum abi_constant {
    MAX_PARAMETER_BYTES = 32764,
    MAX_BLOCK_THREADS = 1024,
    MAX_GRID_YZ = 65535,
    SMALL_GRID_BLOCKS = 4194304,
    SMALL_GRID_THREADS = 134217728,
    MAX_SHARED_BYTES = 101376,
    ARENA_STATIC_ALIGN = 1024,
    DEFAULT_STACK_BYTES = 1024,
    HOST_SPAN_PAGE = 4096,
    HOST_MAP_GRANULE = 65536,
    HOST_MAP_BYTES = 1048576,
    STEADY_TICK_FRACTION_BITS = 24,
};

enum variant_flag {
    VARIANT_SHARED_IN_GLOBAL = 1,
    VARIANT_HOST_ATOMICS = 2,
    VARIANT_RAGGED_ROWS = 4,
    VARIANT_LARGE_GRID = 8,
    VARIANT_STACK_TIMES_2 = 16,
    VARIANT_STACK_TIMES_4 = 32,
    VARIANT_STACK_TIMES_16 = 64,
    VARIANT_STACK_TIMES_256 = 128,
    VARIANT_UNOPTIMISED = 256,
    VARIANT_CHECKED_ATOMICS = 512,
};

enum needs_flag {
    NEEDS_MESSAGES = 1,
    NEEDS_HEAP = 2,
    NEEDS_STACK_VARIANT = 4,
    NEEDS_HOST_ATOMICS_VARIANT = 8,
    NEEDS_RAGGED_ROWS_VARIANT = 16,
    NEEDS_ONE_WARP_PER_WAVE = 32,
    NEEDS_BLOCK_VARIANT = 64,
    NEEDS_CHECKED_ATOMICS_VARIANT = 128,
    NEEDS_LAUNCH_NUMBER = 256,
};

enum stop_reason {
    STOP_NONE = 0,
    STOP_TRAP = 1,
    STOP_ASSERT = 2,
    STOP_ABSENT_LANE = 3,
    STOP_BAD_CALL = 4,
    STOP_STACK_OVERFLOW = 5,
    STOP_OUTSIDE_SURFACE = 6,
    STOP_HOST_ATOMIC = 7,
};

struct status_record {
    uint32_t stop_reason;
    uint32_t has_messages;
    uint64_t stopped_launch;
};
_Static_assert(sizeof(struct status_record) == 16, "it must have no padding");

struct pinned_range {
    uint64_t start;
    uint64_t size;
};
_Static_assert(sizeof(struct pinned_range) == 16, "it must have no padding");

struct pinned_ranges {
    uint64_t count;
    struct pinned_range ranges[];
};
_Static_assert(sizeof(struct pinned_ranges) == 8, "it must have no padding");

struct runtime_block {
    DEVICE_POINTER(GLOBAL struct status_record) status;
    DEVICE_POINTER(GLOBAL uint8_t) messages;
    uint32_t messages_size;
    uint32_t messages_used;
    DEVICE_POINTER(GLOBAL uint8_t) heap;
    uint64_t heap_size;
    uint64_t stopped;
    DEVICE_POINTER(CONSTANT struct pinned_ranges) pinned;
    DEVICE_POINTER(GLOBAL uint8_t) host_map;
};
_Static_assert(sizeof(struct runtime_block) == 64, "it must have no padding");

struct trailer {
    DEVICE_POINTER(CONSTANT uint64_t) variables;
    DEVICE_POINTER(GLOBAL struct runtime_block) runtime;
    uint32_t grid[3];
    uint32_t first_block[3];
    uint32_t block[3];
    uint32_t dynamic_shared;
    uint64_t arena;
    uint32_t arena_stride;
    uint32_t dispatch[2];
    uint32_t multiprocessors;
    uint64_t grid_workspace;
    uint32_t clock_khz;
    uint32_t steady_tick;
    uint64_t launch;
    uint32_t host_page;
    uint32_t host_span;
};
_Static_assert(sizeof(struct trailer) == 112, "it must have no padding");

// What the daemon says of a kernel, each a uint32_t.
#define LAUNCH_INFO(X) \
    X(needs) \
    X(trailer_offset) \
    X(static_shared) \
    X(lds_bytes) \
    X(local_bytes) \
    X(registers) \
    X(max_threads) \
    X(required_x) \
    X(required_y) \
    X(required_z) \
    X(ptx_target)
