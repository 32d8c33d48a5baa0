// Preloaded, it samples the main thread's stack and tells how long that waited for or worked in the driver.
// Time in the software GPU is the GPU's, and does not count.
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { DEPTH = 24, MOST_SAMPLES = 1 << 19, PERIOD_NANOSECONDS = 2000000 };

static struct {
    void *stack[DEPTH];
    int depth, periods;
} samples[MOST_SAMPLES];
static int count;
static timer_t timer;
static struct timespec start;
static const char *output;

static void take_sample(int number, siginfo_t *info, void *context) {
    if (count < MOST_SAMPLES) {
        samples[count].depth = backtrace(samples[count].stack, DEPTH);
        samples[count++].periods = 1 + info->si_overrun;
    }
}

__attribute__((constructor)) static void begin(void) {
    void *first[1];
    output = getenv("SAMPLES_FILE");
    backtrace(first, 1); // The first call loads the unwinder, which a signal handler must not.
    clock_gettime(CLOCK_MONOTONIC, &start);
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = syscall(SYS_gettid);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, PERIOD_NANOSECONDS}, {0, PERIOD_NANOSECONDS}}, NULL);
}

static bool passes_through(int sample, const char *library) {
    Dl_info found;
    for (int level = 0; level < samples[sample].depth; level++)
        if (dladdr(samples[sample].stack[level], &found) && strstr(found.dli_fname, library))
            return true;
    return false;
}

__attribute__((destructor)) static void report(void) {
    long periods = 0;
    timer_delete(timer);
    for (int sample = 0; sample < count; sample++)
        if (passes_through(sample, "libcuda.so") && !passes_through(sample, "softgpu.so"))
            periods += samples[sample].periods;
    FILE *file = fopen(output, "w");
    fprintf(file, "%f %f\n", start.tv_sec + start.tv_nsec / 1e9, periods * (PERIOD_NANOSECONDS / 1e9));
    fclose(file);
}
