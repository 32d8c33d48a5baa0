#include "hold.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "../context/activity.h"

enum { GATES_IN_A_PAGE = 512, WAIT_UNTIL_AT_LEAST = 0 };

// A gate's value only grows, so it can serve the next hold before the GPU has passed it.
struct hold {
    STAILQ_ENTRY(hold) in_list;
    _Atomic uint64_t *gate;
    uint64_t opening;
    hold_job job;
    void *data;
    struct context *context;  // It waits for its streams, and so lasts until the gate opens.
};

// Helpers never take the driver lock, which a thread may hold while HIP keeps it waiting behind a gate.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, hold) spare = STAILQ_HEAD_INITIALIZER(spare), reached = STAILQ_HEAD_INITIALIZER(reached);
static unsigned idle_helpers;
static atomic_uint pending;

static void put_aside(struct hold *hold) {
    pthread_mutex_lock(&lock);
    STAILQ_INSERT_HEAD(&spare, hold, in_list);
    pthread_mutex_unlock(&lock);
}

// Gates are never freed, since HIP would wait for the whole device.
static CUresult take_spare(struct hold **hold) {
    static _Atomic uint64_t *page;
    static unsigned used = GATES_IN_A_PAGE;
    pthread_mutex_lock(&lock);
    if ((*hold = STAILQ_FIRST(&spare)))
        STAILQ_REMOVE_HEAD(&spare, in_list);
    pthread_mutex_unlock(&lock);
    if (*hold)
        return CUDA_SUCCESS;
    if (used == GATES_IN_A_PAGE) {
        TRY(allocate_coherent((void **)&page, GATES_IN_A_PAGE * sizeof *page));
        used = 0;
    }
    REQUIRE_MEMORY(*hold = calloc(1, sizeof **hold));
    (*hold)->gate = &page[used++];
    *(*hold)->gate = 0;
    return CUDA_SUCCESS;
}

static void run_job(struct hold *hold) {
    CUresult result = hold->job(hold->data);
    if (result)
        hold->context->late_error = result;
    *hold->gate = hold->opening;
    pending--;
}

static void *help(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;) {
        while (STAILQ_EMPTY(&reached))
            pthread_cond_wait(&has_work, &lock);
        struct hold *hold = STAILQ_FIRST(&reached);
        STAILQ_REMOVE_HEAD(&reached, in_list);
        pthread_mutex_unlock(&lock);
        run_job(hold);
        pthread_mutex_lock(&lock);
        STAILQ_INSERT_HEAD(&spare, hold, in_list);
        idle_helpers++;
    }
    return unused;
}

static bool start_helper(void) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_t thread;
    bool started = !pthread_create(&thread, NULL, help, NULL) && !pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return started;
}

static void hand_to_helper(void *data) {
    struct hold *hold = data;
    pthread_mutex_lock(&lock);
    if (!idle_helpers)
        idle_helpers += start_helper();
    bool has_helper = idle_helpers;
    if (has_helper) {
        idle_helpers--;
        STAILQ_INSERT_TAIL(&reached, hold, in_list);
        pthread_cond_signal(&has_work);
    }
    pthread_mutex_unlock(&lock);
    if (!has_helper) {
        run_job(hold);
        put_aside(hold);
    }
}

static CUresult enqueue(struct stream *stream, struct hold *hold) {
    void *gate = hold->gate;
    uint64_t opening = ++hold->opening;
    TRY(HIP_WAIT(LaunchHostFunc, stream->hip, hand_to_helper, hold));
    CUresult result =
        HIP_WAIT(StreamWaitValue64, stream->hip, gate, opening, WAIT_UNTIL_AT_LEAST, UINT64_MAX);
    if (result)  // The job will run, but later work would not wait for it.
        stream->context->late_error = result;
    return CUDA_SUCCESS;
}

CUresult stream_hold(struct stream *stream, hold_job job, void *data) {
    struct hold *hold;
    TRY(take_spare(&hold));
    hold->job = job;
    hold->data = data;
    hold->context = stream->context;
    pending++;
    // Another thread's job must not start between this one's start and its gate.
    while (stream->is_being_held)
        driver_wait();
    stream->is_being_held = true;
    CUresult result = enqueue(stream, hold);
    stream->is_being_held = false;
    driver_wake_all();
    if (result) {
        pending--;
        put_aside(hold);
    }
    return result;
}

bool holds_are_pending(void) {
    return pending;
}
