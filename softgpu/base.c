#include "base.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

void report(const char *format, ...) {
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *letter = line; *letter; letter++)
        if ((u8)*letter < ' ' || (u8)*letter > '~')
            *letter = '?';
    fprintf(stderr, "redwarp: %s\n", line);
}

static _Noreturn void out_of_memory(void) {
    report("the software GPU is out of host memory");
    abort();
}

void *allocate(size_t bytes) {
    void *memory;
    if (posix_memalign(&memory, bytes < 1024 ? 16 : 128, MAX(bytes, 1)))
        out_of_memory();
    return memset(memory, 0, bytes);
}

void *allocate_pages(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        out_of_memory();
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

u64 nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

bool start_thread(void *(*body)(void *), void *argument) {
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

void fill_with_garbage(void *memory, size_t bytes) {
    // Each word is a NaN as a float and a wild pointer as half an address, and differs from its neighbours.
    u32 *words = memory;
    for (u32 i = 0; i < bytes / 4; i++)
        words[i] = 0x7fd00001 | (i * 0x9e37 & 0xfffff);
}
