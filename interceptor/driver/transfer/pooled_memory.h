// Allocating from a pool and freeing to it, in a stream's order.
#pragma once

#include "../memory/pool.h"
#include "../stream/stream.h"

CUresult pool_allocate(struct pool *pool, size_t size, const struct stream *stream, CUdeviceptr *address);
CUresult pool_free(struct allocation *allocation, struct stream *stream);
