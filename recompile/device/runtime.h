/* What every part of the device library needs: the trailer, and stopping a wave. */
#pragma once

#include "abi.h"

#define LDS __attribute__((address_space(3)))

typedef CONSTANT const struct trailer *TRAILER;

/* Not marked noreturn: LLVM would then run the other lanes to their end first. */
static inline void end_wave(void) { __asm__ volatile("s_endpgm" ::: "memory"); }

static inline int has_stopped(TRAILER trailer) {
    return __scoped_atomic_load_n(&trailer->runtime->stopped, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE) != 0;
}

/* Tells the driver why, and ends the whole wave. */
static inline void stop(TRAILER trailer, enum stop_reason reason) {
    GLOBAL struct status_record *status = trailer->runtime->status;
    if (!has_stopped(trailer)) {
        __atomic_store_n(&status->stopped_launch, trailer->launch, __ATOMIC_RELAXED);
        __atomic_store_n(&status->stop_reason, reason, __ATOMIC_RELEASE);
        __scoped_atomic_store_n(&trailer->runtime->stopped, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
    }
    end_wave();
}
