// Functions of the program's that run in a stream's order.
#include "stream_capture.h"
#include "../api/entry_points.h"
#include "hold.h"
#include "../device/messages.h"
#include "operation.h"

struct pending_call {
    CUDA_HOST_NODE_PARAMS target;
    struct message_ring *messages;
    struct status_record *status;
};

// What earlier kernels printed comes first. The context outlives this, since it waits for its streams.
static CUresult make_call(void *data) {
    SCOPED struct pending_call *call = data;
    if (call->messages)
        messages_print(call->messages, call->status);
    call_host_function(call->target.fn, call->target.userData);
    return CUDA_SUCCESS;
}

static CUresult keep_host_function(struct operation *operation) {
    REQUIRE(operation->host.fn);
    return CUDA_SUCCESS;
}

static CUresult run_host_function(const struct operation *operation, struct stream *stream) {
    REQUIRE(operation->host.fn);
    const struct services *services = &stream->context->services;
    struct pending_call *call = malloc(sizeof *call);
    REQUIRE_MEMORY(call);
    *call = (struct pending_call){operation->host, services->messages, services->status};
    CUresult result = stream_hold(stream, make_call, call);
    if (result)
        free(call);
    return result;
}

const struct operation_kind host_function_kind = {"host", .run = run_host_function,
                                                  .keep = keep_host_function};

CUresult api_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    return submit(stream, &(struct operation){CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}});
}

struct stream_callback {
    CUstreamCallback function;
    void *data;
    CUstream stream;
    const struct status_record *status;
};

static void make_stream_callback(void *data) {
    SCOPED struct stream_callback *callback = data;
    callback->function(callback->stream, error_of_stop(callback->status), callback->data);
}

CUresult api_cuStreamAddCallback(CUstream handle, CUstreamCallback function, void *data, unsigned flags) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(function && flags == 0);
    TRY(captures_forbid_using(stream));
    struct stream_callback *callback = malloc(sizeof *callback);
    REQUIRE_MEMORY(callback);
    *callback = (struct stream_callback){function, data, handle, stream->context->services.status};
    struct operation operation = {CU_GRAPH_NODE_TYPE_HOST, .host = {make_stream_callback, callback}};
    CUresult result = run_host_function(&operation, stream);
    if (result)
        free(callback);
    return result;
}
