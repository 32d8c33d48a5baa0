#include "location.h"

#include "../context/peer.h"
#include "../core/log.h"

CUresult location_device(const CUmemLocation *location, struct device **device) {
    REQUIRE(location && location->type >= CU_MEM_LOCATION_TYPE_DEVICE &&
            location->type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    if (location->type != CU_MEM_LOCATION_TYPE_DEVICE)
        return unsupported("a mapping or graph allocation in host memory", "HIP maps only device memory");
    return device_find(location->id, device) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult grant_access(struct device *owner, const CUmemAccessDesc *access) {
    struct device *device;
    TRY(location_device(&access->location, &device));
    REQUIRE(access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ||
            (access->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE && device != owner));
    if (device == owner || access->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE)
        return CUDA_SUCCESS;
    return device_enable_peer(device, owner) ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}
