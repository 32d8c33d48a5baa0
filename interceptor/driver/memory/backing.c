#include "backing.h"

#include "../context/activity.h"
#include "allocation.h"

CUresult pages_create(const struct device *device, size_t size, void **memory) {
    struct hip_memory_properties request = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location_type = CU_MEM_LOCATION_TYPE_DEVICE,
        .device = device->hip_ordinal,
    };
    return HIP(MemCreate, memory, size, &request, 0);
}

CUresult pages_set_access(const struct device *device, CUdeviceptr base, size_t size, int flags) {
    struct hip_access request = {CU_MEM_LOCATION_TYPE_DEVICE, device->hip_ordinal, flags};
    return HIP(MemSetAccess, base, size, &request, 1);
}

bool backing_suits(const struct device *device, size_t size) {
    return size >= GRANULARITY && size <= device->memory_bytes && device->has_virtual_memory &&
           !device->overflow_bytes;
}

CUresult backing_reserve(struct backing *backing, size_t size) {
    backing->size = align_up(size, GRANULARITY);
    return HIP(MemAddressReserve, &backing->base, backing->size, GRANULARITY, 0, 0);
}

CUresult backing_map(struct backing *backing, struct device *device) {
    void *memory;
    TRY(pages_create(device, backing->size, &memory));
    CUresult result = HIP(MemMap, backing->base, backing->size, 0, memory, 0);
    int access = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    if (!result && (result = pages_set_access(device, backing->base, backing->size, access)))
        HIP(MemUnmap, backing->base, backing->size);
    if (result)
        HIP(MemRelease, memory);
    else
        backing->memory = memory;
    return result;
}

CUresult backing_unmap(struct backing *backing) {
    backing->is_leaving = true;
    CUresult unmapped = HIP_WAIT(MemUnmap, backing->base, backing->size);
    CUresult released = HIP_WAIT(MemRelease, backing->memory);
    backing->memory = NULL;
    backing->is_leaving = false;
    driver_wake_all();
    return unmapped ? unmapped : released;
}

CUresult backing_free(struct backing *backing) {
    if (backing->memory)
        TRY(backing_unmap(backing));
    return HIP(MemAddressFree, backing->base, backing->size);
}
