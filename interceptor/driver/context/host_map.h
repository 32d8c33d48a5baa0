// Where the GPU reaches the host's memory, on which some native atomics fail silently. A kernel tests an
// atomic's address against the span in its trailer, and then against the map, which has a byte for each
// granule. Both may take in device memory too, whose atomics are then slower and still right.
#pragma once

#include "context.h"

// These update the copies of the map at once, since a kernel that is already queued may be told the address.
CUresult host_map_add(CUdeviceptr base, size_t size);
void host_map_remove(CUdeviceptr base, size_t size);

// Gives the context its copy of the map, and the trailer the span.
CUresult host_map_provide(struct context *context, struct trailer *trailer);
