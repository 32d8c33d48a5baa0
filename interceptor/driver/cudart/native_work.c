#include "../../common/native_work.h"

#include <dlfcn.h>

#include "../core/call.h"
#include "../core/log.h"
#include "../stream/operation.h"

void native_work_marker(void *work) {
    (void)work;
}

static CUresult run_native_work(const struct operation *operation, struct stream *stream) {
    const struct native_work *work = operation->host.userData;
    TRY(device_select(stream->context->device));
    return UNLOCKED(work->run(work, stream->hip, &stream->native_states));
}

void native_states_release(struct native_state *_Atomic *states) {
    for (struct native_state *state; (state = *states);) {
        *states = state->next;
        driver_unlock();
        state->release(state);
        driver_lock();
    }
}

static CUresult keep_native_work(struct operation *operation) {
    const struct native_work *work = operation->host.userData;
    REQUIRE_MEMORY(operation->host.userData = duplicate(work, work->size));
    return CUDA_SUCCESS;
}

static void release_native_work(struct operation *operation) {
    free(operation->host.userData);
}

const struct operation_kind native_kind = {"library call", run_native_work, keep_native_work,
                                           release_native_work};

static CUresult describe_device(CUstream handle, struct native_device *device) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    Dl_info library;
    REQUIRE(dladdr(hip.Init, &library));
    *device = (struct native_device){library.dli_fname, stream->context->device->target};
    return device_select(stream->context->device);
}

static CUresult describe(CUstream stream, struct native_device *device) {
    RETURN_AS_CALL(false, describe_device(stream, device));
}

static CUresult submit_work(CUstream stream, const struct native_work *work) {
    struct operation operation = {CU_GRAPH_NODE_TYPE_HOST, .host = {native_work_marker, (void *)work}};
    RETURN_AS_CALL(false, submit(stream, &operation));
}

const struct native_table native_table = {describe, submit_work, unsupported};
