// Functions of the program's that run in a stream's order.
#pragma once

#include "../stream/operation.h"

// What a program has read from the node of a library call is such a call again.
struct operation host_operation(CUDA_HOST_NODE_PARAMS host);
// The function is passed `handle`, which is how the program named the stream.
CUresult stream_add_callback(struct stream *stream, CUstream handle, CUstreamCallback function, void *data);
