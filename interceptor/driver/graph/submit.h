// The way by which the program's work enters a stream.
#pragma once

#include "../stream/operation.h"

// Runs the operation, or adds it to the graph that the stream is capturing.
CUresult stream_submit(struct stream *stream, const struct operation *operation);
CUresult submit(CUstream handle, const struct operation *operation);
// For the calls without "Async": uses the default stream, and with `wait` returns when the work is done.
CUresult submit_blocking(const struct operation *operation, bool wait);
