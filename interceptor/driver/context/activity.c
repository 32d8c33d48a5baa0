// The record is a file in memory that the process keeps open. So only its user and root can read it, through
// /proc, and nothing is left behind. interceptor/run/activity.py has the same layout.
#include "activity.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../core/report.h"
#include "../core/thread.h"
#include "context.h"

enum { ACTIVITY_VERSION = 1, MAX_WAITS = 32, KERNELS_NAMED = 3 };
enum { CLOSE_ON_EXEC = 1, FIRST_QUIET_DESCRIPTOR = 100 };

struct wait {
    uint64_t since_ns;  // Of CLOCK_MONOTONIC. Zero marks a free slot.
    char call[40], kernels[KERNELS_NAMED][1024];
};

static struct activity {
    uint32_t version, pid;
    char target[32];
    struct wait waits[MAX_WAITS];
} *activity;

void activity_start(void) {
    int file = syscall(SYS_memfd_create, "redwarp-activity", CLOSE_ON_EXEC);
    if (file < 0)
        return;
    bool sized = file_may_grow(file, sizeof *activity) && !ftruncate(file, sizeof *activity);
    void *record =
        sized ? mmap(NULL, sizeof *activity, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    if (record != MAP_FAILED) {
        activity = record;
        activity->pid = getpid();
        memcpy(activity->target, devices[0].target, sizeof activity->target);
        activity->version = ACTIVITY_VERSION;
        // The driver never uses this descriptor, so the program may close it.
        fcntl(file, F_DUPFD_CLOEXEC, FIRST_QUIET_DESCRIPTOR);
    }
    close(file);
}

static void copy_text(char *to, size_t room, const char *text) {
    size_t size = strnlen(text, room - 1);
    memcpy(to, text, size);
    to[size] = '\0';
}

// Launches are asynchronous, so the one that is running need not be the latest.
static void note_latest_kernels(struct wait *wait) {
    const struct context *context = handle_find(current_context_handle(), KIND_CONTEXT);
    for (unsigned age = 0; age < KERNELS_NAMED; age++) {
        const char *name = NULL;
        if (context && age < context->runtime.launch_count)
            name = launched_kernel_name(&context->runtime, context->runtime.launch_count - age);
        copy_text(wait->kernels[age], sizeof wait->kernels[age], name ?: "");
    }
}

struct wait *wait_begin(const char *hip_function) {
    for (int i = 0; activity && i < MAX_WAITS; i++) {
        struct wait *wait = &activity->waits[i];
        if (wait->since_ns)
            continue;
        copy_text(wait->call, sizeof wait->call, hip_function);
        note_latest_kernels(wait);
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        __atomic_store_n(&wait->since_ns, now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, __ATOMIC_RELEASE);
        return wait;
    }
    return NULL;
}

CUresult wait_end(struct wait *wait, CUresult result) {
    if (wait)
        wait->since_ns = 0;
    return result;
}
