// CUDA promises that a small copy from pageable memory to the device does not wait for its stream, while
// HIP may wait, or read the memory later. Such a copy goes through pinned memory of the driver's own.
#pragma once

#include "../stream/stream.h"

enum { STAGING_BYTES = 64 << 10 };

struct staging_buffer {
    char *data;
    hipEvent_t copied;
    bool is_taken;
};

// Null when all are in use.
struct staging_buffer *staging_take(const struct device *device);
// It is free again once the stream has done what it has now.
CUresult staging_return(struct staging_buffer *buffer, struct stream *stream);
