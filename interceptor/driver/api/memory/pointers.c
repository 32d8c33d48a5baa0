// Questions about a pointer.
#include "../../core/log.h"
#include "../../memory/pool.h"
#include "../../memory/virtual_memory.h"
#include "../entry_points.h"

CUresult api_cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    const struct allocation *allocation = allocation_at(address);
    REQUIRE_OR(allocation, CUDA_ERROR_NOT_FOUND);
    SET_OPTIONAL(base, allocation->base);
    SET_OPTIONAL(size, allocation->size);
    return CUDA_SUCCESS;
}

CUresult api_cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags) {
    const struct allocation *allocation = allocation_at((CUdeviceptr)pointer);
    REQUIRE(address && flags == 0 && allocation && allocation->kind != MEMORY_DEVICE);
    *address = allocation->device_base + ((CUdeviceptr)pointer - allocation->base);
    return CUDA_SUCCESS;
}

CUresult api_cuMemHostGetFlags(unsigned *flags, void *pointer) {
    const struct allocation *allocation = allocation_at((CUdeviceptr)pointer);
    REQUIRE(flags && allocation &&
            (allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_REGISTERED));
    *flags = allocation->flags | CU_MEMHOSTALLOC_DEVICEMAP;  // With unified addressing all of it is mapped.
    return CUDA_SUCCESS;
}

// The size of each attribute's value.
static const uint8_t value_sizes[] = {
    [CU_POINTER_ATTRIBUTE_CONTEXT] = 8,
    [CU_POINTER_ATTRIBUTE_MEMORY_TYPE] = 4,
    [CU_POINTER_ATTRIBUTE_DEVICE_POINTER] = 8,
    [CU_POINTER_ATTRIBUTE_HOST_POINTER] = 8,
    [CU_POINTER_ATTRIBUTE_SYNC_MEMOPS] = 4,
    [CU_POINTER_ATTRIBUTE_BUFFER_ID] = 8,
    [CU_POINTER_ATTRIBUTE_IS_MANAGED] = 4,
    [CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL] = 4,
    [CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE] = 4,
    [CU_POINTER_ATTRIBUTE_RANGE_START_ADDR] = 8,
    [CU_POINTER_ATTRIBUTE_RANGE_SIZE] = 8,
    [CU_POINTER_ATTRIBUTE_MAPPED] = 4,
    [CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES] = 8,
    [CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE] = 4,
    [CU_POINTER_ATTRIBUTE_ACCESS_FLAGS] = 4,
    [CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE] = 8,
    [CU_POINTER_ATTRIBUTE_MAPPING_SIZE] = 8,
    [CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR] = 8,
    [CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID] = 8,
    [CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE] = 4,
};

static uint64_t value_of(int attribute, const struct allocation *allocation, CUdeviceptr address) {
    uint64_t offset = address - allocation->base;
    bool on_host = allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_REGISTERED;
    struct address_range range = {allocation->base, allocation->size};
    if (allocation->owner == OWNER_MAPPING)
        range = reservation_of(allocation);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return allocation->context ? (uintptr_t)allocation->context->object.handle : 0;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return allocation->device_base + offset;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return allocation->host_base ? allocation->host_base + offset : 0;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return allocation->synchronous;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return allocation->id;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return allocation->kind == MEMORY_MANAGED;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return allocation->device->ordinal;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return range.base;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return range.size;
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return allocation->base;
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return allocation->size;
    case CU_POINTER_ATTRIBUTE_MAPPED: return true;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return allocation->owner == OWNER_POOL ? (uintptr_t)pool_of(allocation) : 0;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return allocation->kind == MEMORY_DEVICE && allocation->owner == OWNER_PROGRAM;
    default: return 0;  // Ways of sharing memory that we lack.
    }
}

static CUresult write_attribute(void *data, int attribute, const struct allocation *allocation,
                                CUdeviceptr address) {
    if (attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS)
        return unsupported("CU_POINTER_ATTRIBUTE_P2P_TOKENS", "it belongs to NVIDIA's kernel driver");
    REQUIRE(data && attribute > 0 && attribute < (int)COUNT(value_sizes));
    uint64_t value = 0;
    if (allocation)
        value = value_of(attribute, allocation, address);
    else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        value = CU_DEVICE_INVALID;
    else if (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER)
        value = address;
    memcpy(data, &value, value_sizes[attribute]);
    return CUDA_SUCCESS;
}

CUresult api_cuPointerGetAttribute(void *data, int attribute, CUdeviceptr address) {
    const struct allocation *allocation = allocation_at(address);
    REQUIRE(allocation && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || allocation->host_base));
    return write_attribute(data, attribute, allocation, address);
}

// Unlike the call above, this one gives defaults for a pointer that it does not know.
CUresult api_cuPointerGetAttributes(unsigned count, int *attributes, void **data, CUdeviceptr address) {
    REQUIRE(count && attributes && data);
    const struct allocation *allocation = allocation_at(address);
    for (unsigned i = 0; i < count; i++)
        TRY(write_attribute(data[i], attributes[i], allocation, address));
    return CUDA_SUCCESS;
}

CUresult api_cuPointerSetAttribute(const void *value, int attribute, CUdeviceptr address) {
    struct allocation *allocation = allocation_at(address);
    REQUIRE(value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && allocation);
    allocation->synchronous = *(const bool *)value;
    return CUDA_SUCCESS;
}
