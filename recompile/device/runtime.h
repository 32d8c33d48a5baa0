/* What the device library shares with the driver: docs/internals/launch-abi.md. */
#pragma once

#include <stdint.h>

#define GLOBAL __attribute__((address_space(1)))
#define LDS __attribute__((address_space(3)))
#define CONSTANT __attribute__((address_space(4)))

enum stop_reason {
    STOP_TRAP = 1,
    STOP_ASSERT,
    STOP_ABSENT_LANE,
    STOP_BAD_CALL,
    STOP_OUTSIDE_SURFACE = 6,
    STOP_HOST_ATOMIC,
};

struct status {
    uint32_t stop_reason;
    uint32_t has_messages;
    uint64_t stopped_launch;
};

struct pinned_ranges {
    uint64_t count;
    struct {
        uint64_t start, size;
    } ranges[];
};

struct services {
    GLOBAL struct status *status;
    GLOBAL uint8_t *messages;
    uint32_t messages_size;
    uint32_t messages_used;
    GLOBAL uint8_t *heap;
    uint64_t heap_size;
    uint64_t stopped;
    CONSTANT struct pinned_ranges *pinned;
};

struct trailer {
    CONSTANT uint64_t *variables;
    GLOBAL struct services *services;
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
};

typedef CONSTANT const struct trailer *TRAILER;

/* Not marked noreturn: LLVM would then run the other lanes to their end first. */
static inline void end_wave(void) {
    __asm__ volatile("s_endpgm" ::: "memory");
}

static inline int has_stopped(TRAILER trailer) {
    return __scoped_atomic_load_n(&trailer->services->stopped, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE) != 0;
}

/* Tells the driver why, and ends the whole wave. */
static inline void stop(TRAILER trailer, enum stop_reason reason) {
    GLOBAL struct status *status = trailer->services->status;
    if (!has_stopped(trailer)) {
        __atomic_store_n(&status->stopped_launch, trailer->launch, __ATOMIC_RELAXED);
        __atomic_store_n(&status->stop_reason, reason, __ATOMIC_RELEASE);
        __scoped_atomic_store_n(&trailer->services->stopped, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
    }
    end_wave();
}
