#include "nccl.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "../base/versions.h"

#define VERSION ((struct version){.major = 2, .minor = 30, .patch = 7})

GET_VERSION(ncclGetVersion, 10000)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char last_error[400];

ncclResult_t complain(ncclResult_t status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&lock);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    say_once("%s", last_error);
    pthread_mutex_unlock(&lock);
    va_end(arguments);
    return status;
}

ncclResult_t check_cuda(CUresult result, const char *call) {
    if (!result)
        return SUCCESS;
    const char *name;
    return complain(EXECUTION_FAILED, "NCCL got %s from %.*s",
                    cuGetErrorName(result, &name) ? "an error" : name, (int)strcspn(call, "("), call);
}

EXPORT const char *ncclGetLastError(ncclComm_t) {
    static __thread char copy[sizeof last_error];
    pthread_mutex_lock(&lock);
    strcpy(copy, last_error);
    pthread_mutex_unlock(&lock);
    return copy;
}

EXPORT const char *ncclGetErrorString(ncclResult_t status) {
    static const char *const texts[] = {
        [SUCCESS] = "no error",
        [EXECUTION_FAILED] = "a CUDA call failed",
        [SYSTEM_ERROR] = "a system call failed",
        [INTERNAL_ERROR] = "internal error",
        [INVALID_VALUE] = "invalid argument",
        [INVALID_USAGE] = "invalid usage, or something that redwarp does not support",
        [REMOTE_ERROR] = "another rank has failed or ended",
        [IN_PROGRESS] = "the operation is in progress",
        [TIMED_OUT] = "the operation timed out",
    };
    return status < COUNT(texts) ? texts[status] : "unknown result code";
}

ncclResult_t start_thread(void *(*run)(void *), void *argument) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (error)
        return complain(SYSTEM_ERROR, "NCCL cannot start a thread: %s", strerror(error));
    pthread_detach(thread);
    return SUCCESS;
}
