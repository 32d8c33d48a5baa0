#include "library_call.h"

#include "../../common/native_work.h"
#include "../core/lock.h"
#include "../core/report.h"

void library_call_marker(void *work) {
    (void)work;
}

static CUresult run_native_work(const struct operation *operation, struct stream *stream) {
    const struct native_work *work = operation->host.userData;
    TRY(device_select(stream->context->device));
    report_forwarded();
    return UNLOCKED(work->run(work, stream->hip, &stream->native_states));
}

static CUresult keep_native_work(struct operation *operation) {
    const struct native_work *work = operation->host.userData;
    REQUIRE_MEMORY(operation->host.userData = duplicate(work, work->size));
    return CUDA_SUCCESS;
}

static void release_native_work(struct operation *operation) {
    free(operation->host.userData);
}

const struct operation_kind library_call_kind = {CU_GRAPH_NODE_TYPE_HOST, "library call", run_native_work,
                                                 keep_native_work, release_native_work};
