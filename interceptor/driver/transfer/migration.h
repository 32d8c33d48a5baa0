// Managed memory that HIP can move to a card. The host's first touch of a page brings it back, but most cards
// cannot fetch one by themselves. Where a page lies changes no result, so HIP's errors here are ignored.
#pragma once

#include "../memory/allocation.h"

// `place` is a device, or NULL for the host. The work goes to `stream`, or to this thread's script.
CUresult migration_prefetch(CUdeviceptr address, size_t size, const struct device *place, hipStream_t stream);
// The program has prefetched some of it, so launches leave it alone until the next synchronisation.
void migration_note_prefetch(struct allocation *allocation);
// `advice` is a CU_MEM_ADVISE value.
void migration_advise(struct allocation *allocation, CUdeviceptr address, size_t size, int advice,
                      const struct device *place);

// Moves to the device the allocations that a launch's parameters point into.
void migrate_for_launch(struct device *device, const uint64_t *words, size_t count);
