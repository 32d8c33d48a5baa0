#include "call.h"

#include <pthread.h>
#include <unistd.h>

#include "../core/generation.h"
#include "../core/lock.h"
#include "context_lifetime.h"

enum { EXIT_PATIENCE_MS = 1000 };

static unsigned calls_in_progress;

bool driver_close(void) {
    driver_state = DRIVER_EXITING;
    // The lock may never come: a signal handler can call exit in the middle of a call.
    for (int waited_ms = 0; waited_ms < 2 * EXIT_PATIENCE_MS; waited_ms++) {
        if (driver_try_lock()) {
            generations.plans++;
            if (!calls_in_progress)
                return true;
            if (waited_ms >= EXIT_PATIENCE_MS) {
                hip_outlast_exit();  // A thread that still waits inside it would crash.
                return true;
            }
            driver_unlock();
        }
        usleep(1000);
    }
    return false;
}

static void forget_thread(void *state) {
    struct thread *thread = state;
    struct call call;
    if (call_begin(&call, false) == CUDA_SUCCESS) {
        contexts_forget_thread();
        call_end(&call, CUDA_SUCCESS);
    }
    free(thread->contexts);
    free(thread->pins);
    *thread = (struct thread){0};
}

static void register_thread(struct thread *thread) {
    static pthread_key_t key;
    static bool has_key;
    if (!has_key)
        has_key = pthread_key_create(&key, forget_thread) == 0;
    thread->registered = has_key && pthread_setspecific(key, thread) == 0;
}

CUresult call_begin(struct call *call, bool per_thread_default) {
    enum driver_state state = driver_state;
    if (state != DRIVER_READY)
        return state == DRIVER_EXITING ? CUDA_ERROR_DEINITIALIZED : CUDA_ERROR_NOT_INITIALIZED;
    struct thread *thread = &this_thread;
    if (thread->in_callback)
        return CUDA_ERROR_NOT_PERMITTED;
    driver_lock();
    if (driver_state != DRIVER_READY) {
        driver_unlock();
        return CUDA_ERROR_DEINITIALIZED;
    }
    if (!thread->registered)
        register_thread(thread);
    *call = (struct call){thread->pin_count, thread->per_thread_default};
    thread->per_thread_default = per_thread_default;
    calls_in_progress++;
    return CUDA_SUCCESS;
}

CUresult call_end(const struct call *call, CUresult result) {
    struct thread *thread = &this_thread;
    while (thread->pin_count > call->outer_pin_count) {
        struct object *pinned = thread->pins[--thread->pin_count];
        if (pinned)
            pinned->pins--;
    }
    thread->per_thread_default = call->outer_per_thread_default;
    calls_in_progress--;
    driver_wake_all();
    driver_unlock();
    return result;
}
