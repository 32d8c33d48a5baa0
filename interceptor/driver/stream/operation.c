#include "operation.h"

#include "stream_capture.h"
#include "../../common/native_work.h"

static CUresult do_nothing(const struct operation *operation, struct stream *stream) {
    (void)operation, (void)stream;
    return CUDA_SUCCESS;
}

static const struct operation_kind empty_kind = {"empty", .run = do_nothing};

static const struct operation_kind *const kinds[] = {
    [CU_GRAPH_NODE_TYPE_KERNEL] = &launch_kind,
    [CU_GRAPH_NODE_TYPE_MEMCPY] = &copy_kind,
    [CU_GRAPH_NODE_TYPE_MEMSET] = &fill_kind,
    [CU_GRAPH_NODE_TYPE_HOST] = &host_function_kind,
    [CU_GRAPH_NODE_TYPE_GRAPH] = &child_graph_kind,
    [CU_GRAPH_NODE_TYPE_EMPTY] = &empty_kind,
    [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = &event_wait_kind,
    [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = &event_record_kind,
    [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = &allocate_kind,
    [CU_GRAPH_NODE_TYPE_MEM_FREE] = &free_kind,
    [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = &value_operations_kind,
    [CU_GRAPH_NODE_TYPE_CONDITIONAL] = &conditional_kind,
};

const struct operation_kind *kind_of(const struct operation *operation) {
    bool is_native = operation->type == CU_GRAPH_NODE_TYPE_HOST && operation->host.fn == native_work_marker;
    return is_native ? &native_kind : kinds[operation->type];
}

CUresult operation_copy(struct operation *copy, const struct operation *original) {
    struct operation kept = *original;
    if (kind_of(&kept)->keep)
        TRY(kind_of(&kept)->keep(&kept));
    *copy = kept;
    return CUDA_SUCCESS;
}

void operation_release(struct operation *operation) {
    if (kind_of(operation)->release)
        kind_of(operation)->release(operation);
}

CUresult stream_submit(struct stream *stream, const struct operation *operation) {
    if (stream->capture)
        return capture_add(stream, operation);
    TRY(captures_forbid_using(stream));
    return kind_of(operation)->run(operation, stream);
}

CUresult submit(CUstream handle, const struct operation *operation) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    return stream_submit(stream, operation);
}

CUresult submit_blocking(const struct operation *operation, bool wait) {
    struct stream *stream;
    TRY(stream_find(NULL, &stream));
    TRY(captures_forbid_using(stream));
    TRY(kind_of(operation)->run(operation, stream));
    return wait ? stream_wait(stream) : CUDA_SUCCESS;
}
