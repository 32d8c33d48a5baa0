// Buffers. NCCL registers them to save copies, which this transport always makes, so registering only
// records.
#include "communicator.h"

typedef struct registration *ncclWindow_t;
typedef int ncclCommMemStat_t;
enum { MEMORY_STATISTICS = 4 };

EXPORT ncclResult_t ncclMemAlloc(void **pointer, size_t bytes) {
    ENTER();
    EXPECT_THAT(pointer, "a place for the address");
    *pointer = NULL;
    TRY(CUDA(gpu_attach(NULL, &(CUcontext){})));
    return bytes ? CUDA(cuMemAlloc_v2((CUdeviceptr *)pointer, bytes)) : SUCCESS;
}

EXPORT ncclResult_t ncclMemFree(void *pointer) {
    TRY(CUDA(gpu_attach(NULL, &(CUcontext){})));
    return pointer ? CUDA(cuMemFree_v2((CUdeviceptr)pointer)) : SUCCESS;
}

// A communicator has no device memory, and is never suspended.
EXPORT ncclResult_t ncclCommMemStats(ncclComm_t communicator, ncclCommMemStat_t statistic, uint64_t *value) {
    ENTER();
    EXPECT_COMMUNICATOR(communicator);
    EXPECT_THAT((unsigned)statistic < MEMORY_STATISTICS && value, "an ncclCommMemStat_t, and a place for it");
    *value = 0;
    return SUCCESS;
}

// PyTorch registers from whichever thread allocates.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static ncclResult_t add_registration(ncclComm_t communicator, void *buffer, struct registration **result) {
    EXPECT_COMMUNICATOR(communicator);
    EXPECT_THAT(result, "a place for the handle");
    NEED_MEMORY(*result = malloc(sizeof **result));
    (*result)->buffer = buffer;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&communicator->registrations, *result, in_list);
    pthread_mutex_unlock(&lock);
    return SUCCESS;
}

static ncclResult_t check_registration(ncclComm_t communicator, const struct registration *given) {
    EXPECT_COMMUNICATOR(communicator);
    pthread_mutex_lock(&lock);
    struct registration *found = LIST_FIRST(&communicator->registrations);
    while (found && found != given)
        found = LIST_NEXT(found, in_list);
    pthread_mutex_unlock(&lock);
    EXPECT_THAT(found, "a handle that is registered with this communicator");
    return SUCCESS;
}

static ncclResult_t remove_registration(ncclComm_t communicator, struct registration *registration) {
    if (!registration)
        return SUCCESS;
    TRY(check_registration(communicator, registration));
    pthread_mutex_lock(&lock);
    LIST_REMOVE(registration, in_list);
    pthread_mutex_unlock(&lock);
    free(registration);
    return SUCCESS;
}

EXPORT ncclResult_t ncclCommRegister(ncclComm_t communicator, void *buffer, size_t, void **handle) {
    ENTER();
    return add_registration(communicator, buffer, (struct registration **)handle);
}

EXPORT ncclResult_t ncclCommDeregister(ncclComm_t communicator, void *handle) {
    ENTER();
    return remove_registration(communicator, handle);
}

EXPORT ncclResult_t ncclCommWindowRegister(ncclComm_t communicator, void *buffer, size_t,
                                           ncclWindow_t *window, int) {
    ENTER();
    return add_registration(communicator, buffer, window);
}

EXPORT ncclResult_t ncclCommWindowDeregister(ncclComm_t communicator, ncclWindow_t window) {
    ENTER();
    return remove_registration(communicator, window);
}

EXPORT ncclResult_t ncclWinGetUserPtr(ncclComm_t communicator, ncclWindow_t window, void **buffer) {
    ENTER();
    TRY(check_registration(communicator, window));
    EXPECT_THAT(buffer, "a place for the address");
    *buffer = window->buffer;
    return SUCCESS;
}
