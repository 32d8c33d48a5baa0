// Having a stream call a function of the program's.
#include "../../graph/submit.h"
#include "../../launch/host_function.h"
#include "../../stream/stream_capture.h"
#include "../entry_points.h"

CUresult api_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    struct operation operation = host_operation((CUDA_HOST_NODE_PARAMS){function, data});
    return submit(stream, &operation);
}

CUresult api_cuStreamAddCallback(CUstream handle, CUstreamCallback function, void *data, unsigned flags) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(function && flags == 0);
    TRY(stream_captures_forbid_using(stream));
    return stream_add_callback(stream, handle, function, data);
}
