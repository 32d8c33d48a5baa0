// The driver lock. It is a plain futex, since the C library's mutex alone would take a fifth of the
// instructions that a launch may add to HIP's.
#pragma once

#include <stdatomic.h>

#include "../../common/common.h"

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };
extern HIDDEN atomic_int driver_lock_state;

void driver_lock_contended(void);
void driver_wake_contender(void);

static inline bool driver_try_lock(void) {
    int expected = LOCK_FREE;
    return atomic_compare_exchange_strong(&driver_lock_state, &expected, LOCK_HELD);
}

static inline void driver_lock(void) {
    if (!driver_try_lock())
        driver_lock_contended();
}

static inline void driver_unlock(void) {
    if (atomic_exchange(&driver_lock_state, LOCK_FREE) == LOCK_CONTENDED)
        driver_wake_contender();
}

// Evaluates something that may block, without the lock.
#define UNLOCKED(expression)                                                                                 \
    ({                                                                                                       \
        driver_unlock();                                                                                     \
        __auto_type value_ = (expression);                                                                   \
        driver_lock();                                                                                       \
        value_;                                                                                              \
    })

// Gives the lock up until another thread calls driver_wake_all, or for no reason.
void driver_wait(void);
void driver_wake_all(void);
