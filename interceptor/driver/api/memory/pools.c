// Stream-ordered allocation, and its pools.
#include "../../graph/captured_graph.h"
#include "../../graph/memory_nodes.h"
#include "../../memory/graph_memory.h"
#include "../../memory/location.h"
#include "../../transfer/pooled_memory.h"
#include "../entry_points.h"

// Checks a pool's description, and clears the parts of its location that CUDA ignores.
static CUresult check_properties(CUmemPoolProps *properties, struct device **device, enum memory_kind *kind) {
    CUmemLocation *place = &properties->location;
    bool managed = properties->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;
    REQUIRE(managed || properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
    REQUIRE(place->type >= (managed ? CU_MEM_LOCATION_TYPE_INVALID : CU_MEM_LOCATION_TYPE_DEVICE) &&
            place->type <= CU_MEM_LOCATION_TYPE_HOST_NUMA);
    bool on_device = place->type == CU_MEM_LOCATION_TYPE_DEVICE;
    if (!on_device && place->type != CU_MEM_LOCATION_TYPE_HOST_NUMA)
        place->id = 0;
    REQUIRE(place->id >= 0 && !device_find(on_device ? place->id : 0, device));
    *kind = managed ? MEMORY_MANAGED : on_device ? MEMORY_DEVICE : MEMORY_PINNED;
    return CUDA_SUCCESS;
}

// Allocating and freeing

static CUresult allocate_in_capture(CUdeviceptr *address, size_t size, const struct pool *pool,
                                    struct stream *stream) {
    struct operation operation = {&allocate_kind, .memory = {pool->properties, .bytesize = size}};
    TRY(stream_capture_add(stream, &operation));
    *address = stream_capture_last_node(stream)->operation.memory.dptr;
    return CUDA_SUCCESS;
}

CUresult api_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool handle,
                                     CUstream stream_handle) {
    struct stream *stream;
    TRY(stream_find(stream_handle, &stream));
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    REQUIRE(address);
    *address = 0;
    if (!size)
        return CUDA_SUCCESS;
    if (stream->capture)
        return allocate_in_capture(address, size, pool, stream);
    TRY(stream_captures_forbid_unsafe_call());
    return pool_allocate(pool, size, stream, address);
}

CUresult api_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    CUdevice ordinal;
    TRY(api_cuStreamGetDevice(stream, &ordinal));
    CUmemoryPool pool;
    TRY(api_cuDeviceGetMemPool(&pool, ordinal));
    return api_cuMemAllocFromPoolAsync(address, size, pool, stream);
}

CUresult api_cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    if (!address)
        return CUDA_SUCCESS;
    if (stream->capture)
        return stream_capture_add(stream, &(struct operation){&free_kind, .memory.dptr = address});
    struct allocation *allocation = allocation_at(address);
    REQUIRE(allocation && allocation->base == address);
    switch (allocation->owner) {
    case OWNER_POOL: return pool_free(allocation, stream);
    case OWNER_GRAPH: return graph_memory_free(allocation);
    default: TRY(stream_wait(stream)); return api_cuMemFree_v2(address);
    }
}

// Pools

CUresult api_cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties) {
    REQUIRE(handle && properties);
    CUmemPoolProps checked = *properties;
    struct device *device;
    enum memory_kind kind;
    TRY(check_properties(&checked, &device, &kind));
    struct pool *pool;
    TRY(pool_new(device, kind, &checked, &pool));
    *handle = pool->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolDestroy(CUmemoryPool handle) {
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    REQUIRE(!pool->is_default);
    pool_destroy(pool);
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolTrimTo(CUmemoryPool handle, size_t bytes_to_keep) {
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    pool_trim(pool, bytes_to_keep);
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolGetAttribute(CUmemoryPool handle, int attribute, void *value) {
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    REQUIRE(value && attribute > 0);
    uint64_t *bytes = value;
    switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: *bytes = pool->release_threshold; break;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: *bytes = pool->reserved.current; break;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: *bytes = pool->reserved.high; break;
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: *bytes = pool->used.current; break;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: *bytes = pool->used.high; break;
    default:
        REQUIRE(attribute < (int)COUNT(pool->reuse_policies));
        *(int *)value = pool->reuse_policies[attribute];
    }
    return CUDA_SUCCESS;
}

static CUresult reset_watermark(struct usage *usage, const uint64_t *value) {
    REQUIRE(*value == 0);
    usage->high = usage->current;
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolSetAttribute(CUmemoryPool handle, int attribute, void *value) {
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    REQUIRE(value && attribute > 0);
    switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: pool->release_threshold = *(uint64_t *)value; break;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return reset_watermark(&pool->reserved, value);
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return reset_watermark(&pool->used, value);
    default:
        REQUIRE(attribute < (int)COUNT(pool->reuse_policies));
        pool->reuse_policies[attribute] = *(int *)value;
    }
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *accesses, size_t count) {
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    REQUIRE(accesses || !count);
    for (size_t i = 0; i < count; i++) {
        struct device *device;
        TRY(location_device(&accesses[i].location, &device));
        // Every device can reach host memory.
        TRY(pool->kind == MEMORY_DEVICE ? grant_access(pool->device, &accesses[i]) : CUDA_SUCCESS);
        pool->access[accesses[i].location.id] = accesses[i].flags;
    }
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolGetAccess(int *flags, CUmemoryPool handle, CUmemLocation *location) {
    REQUIRE(flags);
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    if (location && location->type > CU_MEM_LOCATION_TYPE_DEVICE) {
        *flags =
            pool->kind == MEMORY_DEVICE ? CU_MEM_ACCESS_FLAGS_PROT_NONE : CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        return CUDA_SUCCESS;
    }
    struct device *device;
    TRY(location_device(location, &device));
    *flags = pool->access[device->ordinal];
    return CUDA_SUCCESS;
}

// The default and current pools of a place

static CUresult describe_place(const CUmemLocation *location, int type, CUmemPoolProps *properties) {
    REQUIRE(location);
    *properties = (CUmemPoolProps){type, .location = *location};
    return check_properties(properties, &(struct device *){0}, &(enum memory_kind){0});
}

static CUresult find_pool_of(CUmemoryPool *handle, const CUmemLocation *location, int type, bool current) {
    REQUIRE(handle);
    CUmemPoolProps wanted;
    TRY(describe_place(location, type, &wanted));
    struct pool *pool = pool_serving(&wanted, current);
    if (pool) {
        *handle = pool->object.handle;
        return CUDA_SUCCESS;
    }
    if (current)
        return find_pool_of(handle, location, type, false);
    TRY(api_cuMemPoolCreate(handle, &wanted));
    TRY(pool_find(*handle, &pool));
    pool->is_default = true;
    return CUDA_SUCCESS;
}

CUresult api_cuMemGetDefaultMemPool(CUmemoryPool *handle, CUmemLocation *location, int type) {
    return find_pool_of(handle, location, type, false);
}

CUresult api_cuMemGetMemPool(CUmemoryPool *handle, CUmemLocation *location, int type) {
    return find_pool_of(handle, location, type, true);
}

CUresult api_cuMemSetMemPool(CUmemLocation *location, int type, CUmemoryPool handle) {
    CUmemPoolProps wanted;
    TRY(describe_place(location, type, &wanted));
    struct pool *chosen;
    TRY(pool_find(handle, &chosen));
    REQUIRE(pool_serves(chosen, &wanted));
    pool_make_current(chosen);
    return CUDA_SUCCESS;
}

#define ON_DEVICE(ordinal)                                                                                   \
    &(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, ordinal}, CU_MEM_ALLOCATION_TYPE_PINNED

CUresult api_cuDeviceGetDefaultMemPool(CUmemoryPool *handle, CUdevice ordinal) {
    TRY(device_find(ordinal, &(struct device *){0}));
    return api_cuMemGetDefaultMemPool(handle, ON_DEVICE(ordinal));
}

CUresult api_cuDeviceGetMemPool(CUmemoryPool *handle, CUdevice ordinal) {
    TRY(device_find(ordinal, &(struct device *){0}));
    return api_cuMemGetMemPool(handle, ON_DEVICE(ordinal));
}

CUresult api_cuDeviceSetMemPool(CUdevice ordinal, CUmemoryPool handle) {
    TRY(device_find(ordinal, &(struct device *){0}));
    return api_cuMemSetMemPool(ON_DEVICE(ordinal), handle);
}
