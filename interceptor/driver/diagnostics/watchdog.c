#include "watchdog.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "../context/device_runtime.h"
#include "../core/lock.h"
#include "../core/log.h"

enum { TICK_MS = 20, TIMED_OUT_STATUS = 124 };

struct timed_launch {
    TAILQ_ENTRY(timed_launch) in_order;
    hipStream_t stream;
    hipEvent_t start, end;
    // Not the clock, which goes on while the process is suspended.
    uint64_t ticks;
    char *kernel;
    struct buffer description;
};

// Not the driver lock, which a thread may hold while it waits behind the hanging kernel.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, timed_launch) pending = TAILQ_HEAD_INITIALIZER(pending);
static double limit_seconds;
static bool exiting;

static void release(struct timed_launch *timed) {
    if (timed->start)
        hip.EventDestroy(timed->start);
    if (timed->end)
        hip.EventDestroy(timed->end);
    buffer_free(&timed->description);
    free(timed->kernel);
    free(timed);
}

// What the kernel and the program have printed may tell where it hangs.
static void flush_output(void) {
    if (ftrylockfile(stdout))
        return;
    struct context *context;
    if (driver_try_lock()) {
        LIST_FOREACH(context, &contexts, in_process) {
            device_runtime_print_messages(&context->runtime);
        }
    }
    fflush(stdout);
}

static _Noreturn void give_up(const struct timed_launch *timed) {
    flush_output();
    if (!report_trouble("timeout", timed->kernel, timed->description.data))
        say_once("kernel %s ran for too long (%s)", timed->kernel, timed->description.data);
    _exit(TIMED_OUT_STATUS);
}

static bool has_passed(hipEvent_t event) {
    return hip.EventQuery(event) != CUDA_ERROR_NOT_READY;
}

static void tick(void) {
    const struct timed_launch *unfinished = NULL;
    for (struct timed_launch *timed = TAILQ_FIRST(&pending), *next; timed; timed = next) {
        next = TAILQ_NEXT(timed, in_order);
        if (unfinished && timed->stream && unfinished->stream == timed->stream)
            continue;  // It has not begun.
        if (has_passed(timed->end)) {
            TAILQ_REMOVE(&pending, timed, in_order);
            release(timed);
            continue;
        }
        unfinished = timed;
        if (has_passed(timed->start) && timed->ticks++ * TICK_MS >= limit_seconds * 1000)
            give_up(timed);
    }
}

static void *keep_watch(void *unused) {
    for (bool over = false; !over;) {
        usleep(TICK_MS * 1000);
        pthread_mutex_lock(&lock);
        over = exiting;
        if (!over)
            tick();
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

// HIP may not be called once its destructors have run.
static void stop_watching(void) {
    if (driver_state == DRIVER_FORKED)
        return;
    pthread_mutex_lock(&lock);
    exiting = true;
    pthread_mutex_unlock(&lock);
}

static bool start_watching(double seconds) {
    if (limit_seconds)
        return true;
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_t thread;
    limit_seconds = seconds;
    if (pthread_create(&thread, NULL, keep_watch, NULL))
        limit_seconds = 0;
    else
        atexit(stop_watching);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return limit_seconds;
}

static CUresult prepare(struct timed_launch *timed, const struct supervised_launch *supervised) {
    timed->stream = supervised->stream->hip;
    timed->kernel = strdup(supervised->function->kernel->name);
    describe_launch(&timed->description, supervised);
    REQUIRE_MEMORY(timed->kernel && !timed->description.failed);
    TRY(HIP(EventCreateWithFlags, &timed->start, CU_EVENT_DISABLE_TIMING));
    TRY(HIP(EventCreateWithFlags, &timed->end, CU_EVENT_DISABLE_TIMING));
    return HIP(EventRecord, timed->start, timed->stream);
}

struct timed_launch *watchdog_before(const struct supervised_launch *supervised, double seconds) {
    struct timed_launch *timed = start_watching(seconds) ? calloc(1, sizeof *timed) : NULL;
    if (timed && !prepare(timed, supervised))
        return timed;
    if (timed)
        release(timed);
    say_once("a launch of kernel %s has no time limit: it could not be timed",
             supervised->function->kernel->name);
    return NULL;
}

void watchdog_after(struct timed_launch *timed, struct stream *stream) {
    if (HIP(EventRecord, timed->end, stream->hip)) {
        release(timed);
        return;
    }
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&pending, timed, in_order);
    pthread_mutex_unlock(&lock);
}
