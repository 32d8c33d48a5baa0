#include "host_function.h"

#include "../context/device_runtime.h"
#include "../context/messages.h"
#include "../stream/hold.h"
#include "library_call.h"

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
    const struct device_runtime *runtime = &stream->context->runtime;
    struct pending_call *call = malloc(sizeof *call);
    REQUIRE_MEMORY(call);
    *call = (struct pending_call){operation->host, runtime->messages, runtime->status};
    CUresult result = stream_hold(stream, make_call, call);
    if (result)
        free(call);
    return result;
}

static const struct operation_kind host_function_kind = {
    CU_GRAPH_NODE_TYPE_HOST, "host", .run = run_host_function, .keep = keep_host_function};

struct operation host_operation(CUDA_HOST_NODE_PARAMS host) {
    return (struct operation){host.fn == library_call_marker ? &library_call_kind : &host_function_kind,
                              .host = host};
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

CUresult stream_add_callback(struct stream *stream, CUstream handle, CUstreamCallback function, void *data) {
    struct stream_callback *callback = malloc(sizeof *callback);
    REQUIRE_MEMORY(callback);
    *callback = (struct stream_callback){function, data, handle, stream->context->runtime.status};
    struct operation operation = {&host_function_kind, .host = {make_stream_callback, callback}};
    CUresult result = run_host_function(&operation, stream);
    if (result)
        free(callback);
    return result;
}
