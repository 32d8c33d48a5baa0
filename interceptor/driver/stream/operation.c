#include "operation.h"

#include "../context/script.h"
#include "hold.h"
#include "side_stream.h"

static CUresult do_nothing(const struct operation *operation, struct stream *stream) {
    (void)operation, (void)stream;
    return CUDA_SUCCESS;
}

const struct operation_kind empty_kind = {CU_GRAPH_NODE_TYPE_EMPTY, "empty", .run = do_nothing};

CUresult operation_copy(struct operation *copy, const struct operation *original) {
    struct operation kept = *original;
    if (kept.kind->keep)
        TRY(kept.kind->keep(&kept));
    *copy = kept;
    return CUDA_SUCCESS;
}

void operation_release(struct operation *operation) {
    if (operation->kind->release)
        operation->kind->release(operation);
}

static CUresult write_and_hold(const struct operation *operation, struct stream *side,
                               struct stream *stream) {
    struct script *script = script_begin(stream->context->device, side->hip);
    REQUIRE_MEMORY(script);
    CUresult result = side->loan.is_out ? side_stream_keep_in_script(side) : CUDA_SUCCESS;
    result = result ?: operation->kind->run(operation, side);
    script_end();
    if ((result = result ?: stream_hold(stream, script_play_whole, script)))
        script_discard(script);
    return result;
}

CUresult operation_run_later(const struct operation *operation, struct stream *stream) {
    scripts_collect();
    struct context *context = stream->context;
    // Copies and fills wait for nothing once they are played, so all of them can share one stream.
    if (operation->kind->type != CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        TRY(device_provide_transfer_stream(context->device));
        struct stream transfers = {.context = context, .hip = context->device->transfer_stream};
        return write_and_hold(operation, &transfers, stream);
    }
    struct stream *side = side_stream_borrow(stream, context, FOR_A_SCRIPT);
    if (!side) {
        TRY(stream_wait(stream));
        return operation->kind->run(operation, stream);
    }
    CUresult result = write_and_hold(operation, side, stream);
    side_stream_return(side);
    return result;
}
