#include "submit.h"

#include "captured_graph.h"

CUresult stream_submit(struct stream *stream, const struct operation *operation) {
    if (stream->capture)
        return stream_capture_add(stream, operation);
    TRY(stream_captures_forbid_using(stream));
    return operation->kind->run(operation, stream);
}

CUresult submit(CUstream handle, const struct operation *operation) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    return stream_submit(stream, operation);
}

CUresult submit_blocking(const struct operation *operation, bool wait) {
    struct stream *stream;
    TRY(stream_find(NULL, &stream));
    TRY(stream_captures_forbid_using(stream));
    TRY(operation->kind->run(operation, stream));
    return wait ? stream_wait(stream) : CUDA_SUCCESS;
}
