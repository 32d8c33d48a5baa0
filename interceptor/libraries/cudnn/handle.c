#include "handle.h"

#include <stdio.h>

typedef int HandleStatus;

EXPORT int cudnnCreate(Handle *handle) {
    CREATE_HANDLE(handle);
    return SUCCESS;
}

EXPORT int cudnnDestroy(Handle handle) {
    REQUIRE_OR(!handle || handle_is_live(handle, LIVE_HANDLE), NOT_INITIALIZED);
    if (handle)
        handle_destroy(handle);
    return SUCCESS;
}

GETTER(cudnnGetStream, CUstream, stream)
STREAM_SETTER(cudnnSetStream, CUstream, stream)

EXPORT void cudnnGetLastErrorString(char *message, size_t size) {
    snprintf(message, message ? size : 0, "redwarp gives the reason for a failure on standard error");
}

// NVIDIA's cuDNN is several files that must match, and this one is not.
#define ALWAYS_MATCHES(name)                                                                                 \
    EXPORT int name(void) {                                                                                  \
        return SUCCESS;                                                                                      \
    }
ALWAYS_MATCHES(cudnnGraphVersionCheck)
ALWAYS_MATCHES(cudnnOpsVersionCheck)
ALWAYS_MATCHES(cudnnOpsInferVersionCheck)
ALWAYS_MATCHES(cudnnOpsTrainVersionCheck)
ALWAYS_MATCHES(cudnnCnnVersionCheck)
ALWAYS_MATCHES(cudnnCnnInferVersionCheck)
ALWAYS_MATCHES(cudnnCnnTrainVersionCheck)
ALWAYS_MATCHES(cudnnAdvVersionCheck)
ALWAYS_MATCHES(cudnnAdvInferVersionCheck)
ALWAYS_MATCHES(cudnnAdvTrainVersionCheck)
