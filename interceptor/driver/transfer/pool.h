// Stream-ordered allocation. A pool keeps freed blocks, each with the event after which it is free.
#pragma once

#include "../memory/memory.h"
#include "../stream/stream.h"

struct usage {
    uint64_t current, high;
};

static inline void usage_add(struct usage *usage, size_t bytes) {
    usage->current += bytes;
    usage->high = MAX(usage->high, usage->current);
}

CUresult pool_free(struct allocation *allocation, struct stream *stream);
CUmemoryPool pool_of(const struct allocation *allocation);
// After a synchronisation, gives back what pools hold beyond their release thresholds.
void pools_release_excess(struct context *context);
// Gives back all that the device's pools have spare. False means that there was nothing.
bool pools_release_spare(const struct device *device);

CUresult location_device(const CUmemLocation *location, struct device **device);
// Opens the memory of `owner` to the device that `access` names.
CUresult grant_access(struct device *owner, const CUmemAccessDesc *access);
