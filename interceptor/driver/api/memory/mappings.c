// Virtual memory management.
#include "../../core/log.h"
#include "../../memory/location.h"
#include "../../memory/virtual_memory.h"
#include "../entry_points.h"

static CUresult device_of(const CUmemAllocationProp *properties, struct device **device) {
    REQUIRE(properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    TRY(location_device(&properties->location, device));
    if (!(*device)->has_virtual_memory)
        return unsupported("virtual memory management", "HIP does not offer it on this GPU");
    return CUDA_SUCCESS;
}

CUresult api_cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                           int option) {
    REQUIRE(granularity && option >= 0 && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    struct device *device;
    TRY(device_of(properties, &device));
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

CUresult api_cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                                 uint64_t flags) {
    REQUIRE(address && size && size % GRANULARITY == 0 && powerof2(alignment) && flags == 0);
    alignment = MAX(alignment, GRANULARITY);
    REQUIRE_MEMORY(size < SIZE_MAX / 4 && alignment < SIZE_MAX / 4);
    return reservation_new(size, alignment, hint, address);
}

CUresult api_cuMemAddressFree(CUdeviceptr address, size_t size) {
    struct reservation *reservation = reservation_holding(address, size);
    REQUIRE(reservation && reservation->range.size == size && !allocation_overlapping(address, size));
    return reservation_free(reservation);
}

CUresult api_cuMemCreate(uint64_t *handle, size_t size, const CUmemAllocationProp *properties,
                         uint64_t flags) {
    REQUIRE(handle && size && size % GRANULARITY == 0 && flags == 0);
    struct device *device;
    TRY(device_of(properties, &device));
    // Programs ask for handle types just in case, so only an actual export is refused.
    return physical_memory_new(device, size, properties, handle);
}

static CUresult memory_find(uint64_t handle, struct physical_memory **memory) {
    *memory = handle_find((void *)handle, KIND_PHYSICAL_MEMORY);
    return *memory && (*memory)->references > (*memory)->mappings ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuMemRelease(uint64_t handle) {
    struct physical_memory *memory;
    TRY(memory_find(handle, &memory));
    return physical_memory_release(memory);
}

CUresult api_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties, uint64_t handle) {
    REQUIRE(properties);
    struct physical_memory *memory;
    TRY(memory_find(handle, &memory));
    *properties = memory->properties;
    return CUDA_SUCCESS;
}

CUresult api_cuMemMap(CUdeviceptr address, size_t size, size_t offset, uint64_t handle, uint64_t flags) {
    struct physical_memory *memory;
    TRY(memory_find(handle, &memory));
    REQUIRE(size && address % GRANULARITY == 0 && size % GRANULARITY == 0 && size <= memory->size &&
            flags == 0);
    REQUIRE_OR(offset == 0, CUDA_ERROR_NOT_SUPPORTED);  // As in CUDA.
    struct reservation *reservation = reservation_holding(address, size);
    REQUIRE(reservation);
    return mapping_new(reservation, address, size, memory);
}

static CUresult mapping_at(CUdeviceptr address, struct allocation **allocation) {
    *allocation = allocation_at(address);
    return *allocation && (*allocation)->owner == OWNER_MAPPING ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// The range must be made of whole mappings.
static CUresult check_mapped(CUdeviceptr address, size_t size) {
    struct allocation *first, *last;
    TRY(mapping_at(address, &first));
    TRY(mapping_at(address + size - 1, &last));
    REQUIRE(size && first->base == address && last->base + last->size == address + size);
    return allocation_covers(address, size) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuMemUnmap(CUdeviceptr address, size_t size) {
    TRY(check_mapped(address, size));
    for (CUdeviceptr end = address + size; address < end; address += size) {
        struct allocation *allocation;
        TRY(mapping_at(address, &allocation));
        size = allocation->size;
        TRY(mapping_remove(allocation));
    }
    return CUDA_SUCCESS;
}

static CUresult set_access(struct allocation *allocation, const CUmemAccessDesc *access) {
    struct device *device;
    TRY(location_device(&access->location, &device));
    REQUIRE(access->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE ||
            access->flags == CU_MEM_ACCESS_FLAGS_PROT_READ ||
            access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return mapping_set_access(allocation, device, access->flags);
}

CUresult api_cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *accesses, size_t count) {
    REQUIRE(accesses && count);
    TRY(check_mapped(address, size));
    struct allocation *allocation;
    for (CUdeviceptr end = address + size; address < end; address += allocation->size) {
        TRY(mapping_at(address, &allocation));
        for (size_t i = 0; i < count; i++)
            TRY(set_access(allocation, &accesses[i]));
    }
    return CUDA_SUCCESS;
}

CUresult api_cuMemGetAccess(uint64_t *flags, const CUmemLocation *location, CUdeviceptr address) {
    REQUIRE(flags);
    struct device *device;
    TRY(location_device(location, &device));
    struct allocation *allocation;
    TRY(mapping_at(address, &allocation));
    const struct mapping *mapping = allocation->keeper;
    *flags = mapping->access[device->ordinal];
    return CUDA_SUCCESS;
}

CUresult api_cuMemRetainAllocationHandle(uint64_t *handle, void *address) {
    REQUIRE(handle);
    struct allocation *allocation;
    TRY(mapping_at((CUdeviceptr)address, &allocation));
    const struct mapping *mapping = allocation->keeper;
    mapping->memory->references++;
    *handle = (uintptr_t)mapping->memory->object.handle;
    return CUDA_SUCCESS;
}
