#include "lock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

atomic_int driver_lock_state;
static atomic_int wakings;
static unsigned sleepers;

static void sleep_while(atomic_int *word, int value) {
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
}

static void wake(atomic_int *word, int threads) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads);
}

void driver_lock_contended(void) {
    while (atomic_exchange(&driver_lock_state, LOCK_CONTENDED) != LOCK_FREE)
        sleep_while(&driver_lock_state, LOCK_CONTENDED);
}

void driver_wake_contender(void) {
    wake(&driver_lock_state, 1);
}

void driver_wait(void) {
    int seen = wakings;
    sleepers++;
    driver_unlock();
    sleep_while(&wakings, seen);
    driver_lock();
    sleepers--;
}

void driver_wake_all(void) {
    if (sleepers) {
        wakings++;
        wake(&wakings, INT_MAX);
    }
}
