#include "migration.h"

#include "../context/context_use.h"
#include "../context/script.h"

enum { HIP_HOST = -1 };

static int prefetch(CUdeviceptr address, size_t size, int hip_ordinal, hipStream_t stream) {
    hip.MemPrefetchAsync(address, size, hip_ordinal, stream);
    return CUDA_SUCCESS;
}

CUresult migration_prefetch(CUdeviceptr address, size_t size, const struct device *place,
                            hipStream_t stream) {
    int hip_ordinal = place ? place->hip_ordinal : HIP_HOST;
    return this_thread.script ? SCRIPT_CALL(prefetch, address, size, hip_ordinal, stream)
                              : UNLOCKED(prefetch(address, size, hip_ordinal, stream));
}

void migration_note_prefetch(struct allocation *allocation) {
    allocation->placed_after = synchronisation_count;
    allocation->placed_for = NULL;
}

// HIP is told only of preferences. It would map pages that are mostly read so that no kernel may write them.
void migration_advise(struct allocation *allocation, CUdeviceptr address, size_t size, int advice,
                      const struct device *place) {
    if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice == CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION) {
        hip.MemAdvise(address, size, advice, place ? place->hip_ordinal : HIP_HOST);
        allocation->preferred_device = place;
        allocation->stays =
            advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION && (!place || size < allocation->size);
    } else if (advice >= CU_MEM_ADVISE_SET_ACCESSED_BY && place) {
        allocation->stays = advice == CU_MEM_ADVISE_SET_ACCESSED_BY;
    }
}

// Only after a synchronisation is the host likely to have taken pages back. Two cards that use an allocation
// at once would pull it to and fro, so it then stays wherever it is.
static bool should_move(struct allocation *allocation, const struct device *device) {
    if (allocation->placed_after == synchronisation_count) {
        allocation->stays |= allocation->placed_for && allocation->placed_for != device;
        return false;
    }
    allocation->placed_after = synchronisation_count;
    allocation->placed_for = device;
    return !allocation->stays && (allocation->preferred_device ?: device) == device &&
           allocation->size <= device->memory_bytes / 2;
}

// HIP's prefetch waits for its stream's earlier work, which may in turn wait for this thread.
void migrate_for_launch(struct device *device, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct allocation *allocation = allocation_at(words[i]);
        if (!allocation || !allocation->migrates || !should_move(allocation, device))
            continue;
        CUdeviceptr base = allocation->base;
        size_t size = allocation->size;
        if (!device_provide_transfer_stream(device))
            migration_prefetch(base, size, device, device->transfer_stream);
    }
}
