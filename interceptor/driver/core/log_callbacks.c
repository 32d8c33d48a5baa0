#include "log_callbacks.h"

#include <pthread.h>

#include "thread.h"

struct listener {
    LIST_ENTRY(listener) in_process;
    CUlogsCallback callback;
    void *data;
    char *message;
};

static LIST_HEAD(, listener) listeners;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void deliver(void *data) {
    const struct listener *listener = data;
    listener->callback(listener->data, CU_LOG_LEVEL_ERROR, listener->message, strlen(listener->message));
}

void log_to_callbacks(char *message) {
    if (driver_state == DRIVER_FORKED || this_thread.in_callback)
        return;  // The lock may be held for good.
    pthread_mutex_lock(&lock);
    struct listener *listener;
    LIST_FOREACH(listener, &listeners, in_process) {
        listener->message = message;
        call_host_function(deliver, listener);
    }
    pthread_mutex_unlock(&lock);
}

CUresult log_callback_add(CUlogsCallback callback, void *data, CUlogsCallbackHandle *handle) {
    struct listener *listener =
        duplicate(&(struct listener){.callback = callback, .data = data}, sizeof *listener);
    REQUIRE_MEMORY(listener);
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&listeners, listener, in_process);
    pthread_mutex_unlock(&lock);
    SET_OPTIONAL(handle, (CUlogsCallbackHandle)listener);
    return CUDA_SUCCESS;
}

CUresult log_callback_remove(CUlogsCallbackHandle handle) {
    pthread_mutex_lock(&lock);
    SCOPED struct listener *listener = NULL;
    LIST_FOREACH(listener, &listeners, in_process) {
        if (listener == (struct listener *)handle) {
            LIST_REMOVE(listener, in_process);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return listener ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
