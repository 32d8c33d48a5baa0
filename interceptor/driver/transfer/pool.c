#include "pool.h"

#include "../stream/stream_capture.h"
#include "../api/entry_points.h"
#include "../graph/graph_memory.h"
#include "../core/log.h"

enum { BLOCK_ALIGNMENT = 512 };
enum { LIMIT_STEP = 32 << 20 };  // NVIDIA's pools grow by this much, also past their limit.

struct block {
    LIST_ENTRY(block) in_spare;
    struct pool *pool;
    enum memory_kind kind;  // The pool's, which may go first.
    CUdeviceptr address;
    size_t size;
    hipEvent_t freed;
    uint64_t freeing_stream;  // Its identifier.
};

LIST_HEAD(blocks, block);

struct pool {
    struct object object;
    LIST_ENTRY(pool) in_process;
    struct device *device;  // The first one, for a pool on the host.
    enum memory_kind kind;
    CUmemPoolProps properties;
    bool is_default, is_current;  // For its place and type.
    bool destroyed;               // It lingers until its last allocation is freed.
    int reuse_policies[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES + 1];
    uint64_t release_threshold;
    struct usage used, reserved;
    uint8_t access[MAX_DEVICES];
    struct blocks spare;
};

static LIST_HEAD(, pool) pools;

CUresult location_device(const CUmemLocation *location, struct device **device) {
    REQUIRE(location && location->type >= CU_MEM_LOCATION_TYPE_DEVICE &&
            location->type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    if (location->type != CU_MEM_LOCATION_TYPE_DEVICE)
        return unsupported("a mapping or graph allocation in host memory", "HIP maps only device memory");
    return device_find(location->id, device) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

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

CUresult grant_access(struct device *owner, const CUmemAccessDesc *access) {
    struct device *device;
    TRY(location_device(&access->location, &device));
    REQUIRE(access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ||
            (access->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE && device != owner));
    if (device == owner || access->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE)
        return CUDA_SUCCESS;
    return device_enable_peer(device, owner) ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

static CUresult pool_find(CUmemoryPool handle, struct pool **pool) {
    *pool = handle_find(handle, KIND_POOL);
    REQUIRE(*pool && !(*pool)->destroyed);
    return object_pin(&(*pool)->object);
}

// Giving memory back. Blocks first leave their pools, since HIP's free waits for the device.

static void take_spare(struct pool *pool, uint64_t bytes_to_keep, struct blocks *taken) {
    while (pool->reserved.current > bytes_to_keep && !LIST_EMPTY(&pool->spare)) {
        struct block *block = LIST_FIRST(&pool->spare);
        LIST_REMOVE(block, in_spare);
        LIST_INSERT_HEAD(taken, block, in_spare);
        pool->reserved.current -= block->size;
    }
}

static void free_blocks(struct blocks *blocks) {
    while (!LIST_EMPTY(blocks)) {
        SCOPED struct block *block = LIST_FIRST(blocks);
        LIST_REMOVE(block, in_spare);
        HIP_WAIT(EventSynchronize, block->freed);
        HIP(EventDestroy, block->freed);
        memory_release(block->kind, block->address);
    }
}

static void trim(struct pool *pool, uint64_t bytes_to_keep) {
    struct blocks taken = {0};
    take_spare(pool, bytes_to_keep, &taken);
    if (pool->destroyed && !pool->reserved.current) {
        LIST_REMOVE(pool, in_process);
        object_delete(&pool->object);
    }
    free_blocks(&taken);
}

bool pools_release_spare(const struct device *device) {
    struct blocks taken = {0};
    struct pool *pool;
    LIST_FOREACH(pool, &pools, in_process) {
        if (pool->device == device)
            take_spare(pool, 0, &taken);
    }
    bool any = !LIST_EMPTY(&taken);
    free_blocks(&taken);
    return any;
}

// Only while the context is idle, or synchronising one stream would wait for the others.
void pools_release_excess(struct context *context) {
    struct blocks taken = {0};
    struct pool *pool;
    LIST_FOREACH(pool, &pools, in_process) {
        bool has_excess = pool->reserved.current > pool->release_threshold && !LIST_EMPTY(&pool->spare);
        if (pool->device == context->device && has_excess && context_is_idle(context))
            take_spare(pool, pool->release_threshold, &taken);
    }
    free_blocks(&taken);
}

// Allocating and freeing

// The smallest spare block that is not far too large and that the stream can use without waiting.
static struct block *find_spare(struct pool *pool, size_t size, const struct stream *stream) {
    struct block *block, *best = NULL;
    LIST_FOREACH(block, &pool->spare, in_spare) {
        if (block->size < size || block->size / 2 > size || (best && block->size >= best->size))
            continue;
        bool opportunistic = pool->reuse_policies[CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC];
        if (block->freeing_stream == stream->id ||
            (opportunistic && HIP(EventQuery, block->freed) == CUDA_SUCCESS))
            best = block;
    }
    return best;
}

static CUresult add_spare(struct pool *pool, size_t size, struct block **result) {
    size_t limit = pool->properties.maxSize;
    REQUIRE_MEMORY(!limit || pool->used.current + size <= MAX(limit, align_up(limit, LIMIT_STEP)));
    SCOPED struct block *block = calloc(1, sizeof *block);
    REQUIRE_MEMORY(block);
    *block = (struct block){.pool = pool, .kind = pool->kind, .size = size};
    TRY(device_select(pool->device));
    TRY(HIP(EventCreateWithFlags, &block->freed, CU_EVENT_DISABLE_TIMING));
    CUresult error = pool->kind == MEMORY_DEVICE    ? device_allocate(pool->device, &block->address, size)
                     : pool->kind == MEMORY_MANAGED ? allocate_managed((void **)&block->address, size)
                                                    : allocate_coherent((void **)&block->address, size);
    if (error) {
        HIP(EventDestroy, block->freed);
        return error;
    }
    usage_add(&pool->reserved, size);
    LIST_INSERT_HEAD(&pool->spare, block, in_spare);
    *result = block;
    block = NULL;
    return CUDA_SUCCESS;
}

static CUresult allocate_in_capture(CUdeviceptr *address, size_t size, const struct pool *pool,
                                    struct stream *stream) {
    struct operation operation = {CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                                  .memory = {pool->properties, .bytesize = size}};
    TRY(capture_add(stream, &operation));
    *address = capture_last_node(stream)->operation.memory.dptr;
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
    TRY(captures_forbid_unsafe_call());
    REQUIRE_MEMORY(size <= (pool->kind == MEMORY_DEVICE ? pool->device->memory_bytes : SIZE_MAX / 2));
    struct block *block = find_spare(pool, align_up(size, BLOCK_ALIGNMENT), stream);
    if (!block)
        TRY(add_spare(pool, align_up(size, BLOCK_ALIGNMENT), &block));
    TRY(allocation_add((struct allocation){block->address, size, pool->kind, OWNER_POOL, block, pool->device},
                       NULL));
    LIST_REMOVE(block, in_spare);
    usage_add(&pool->used, size);
    *address = block->address;
    return CUDA_SUCCESS;
}

CUresult api_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    CUdevice ordinal;
    TRY(api_cuStreamGetDevice(stream, &ordinal));
    CUmemoryPool pool;
    TRY(api_cuDeviceGetMemPool(&pool, ordinal));
    return api_cuMemAllocFromPoolAsync(address, size, pool, stream);
}

CUresult pool_free(struct allocation *allocation, struct stream *stream) {
    struct block *block = allocation->keeper;
    struct pool *pool = block->pool;
    pool->used.current -= allocation->size;
    allocation_remove(allocation);
    // An event can be recorded only on its own device.
    CUresult result = stream->context->device == pool->device ? HIP(EventRecord, block->freed, stream->hip)
                                                              : stream_wait(stream);
    block->freeing_stream = stream->id;
    LIST_INSERT_HEAD(&pool->spare, block, in_spare);
    if (pool->destroyed)
        trim(pool, 0);
    return result;
}

CUmemoryPool pool_of(const struct allocation *allocation) {
    const struct block *block = allocation->keeper;
    return block->pool->object.handle;
}

CUresult api_cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    if (!address)
        return CUDA_SUCCESS;
    if (stream->capture)
        return capture_add(stream, &(struct operation){CU_GRAPH_NODE_TYPE_MEM_FREE, .memory.dptr = address});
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
    struct pool *pool = object_new(KIND_POOL, sizeof *pool);
    REQUIRE_MEMORY(pool);
    pool->device = device;
    pool->kind = kind;
    pool->properties = checked;
    for (size_t i = 0; i < COUNT(pool->reuse_policies); i++)
        pool->reuse_policies[i] = true;
    for (int ordinal = 0; ordinal < device_count; ordinal++)
        if (kind == MEMORY_MANAGED || (kind == MEMORY_DEVICE && ordinal == device->ordinal))
            pool->access[ordinal] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    LIST_INSERT_HEAD(&pools, pool, in_process);
    *handle = pool->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolDestroy(CUmemoryPool handle) {
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    REQUIRE(!pool->is_default);
    pool->is_current = false;
    pool->destroyed = true;
    trim(pool, 0);
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolTrimTo(CUmemoryPool handle, size_t bytes_to_keep) {
    struct pool *pool;
    TRY(pool_find(handle, &pool));
    trim(pool, bytes_to_keep);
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

static bool serves(const struct pool *pool, const CUmemPoolProps *wanted) {
    const CUmemPoolProps *own = &pool->properties;
    return own->allocType == wanted->allocType && own->location.type == wanted->location.type &&
           own->location.id == wanted->location.id;
}

static CUresult describe_place(const CUmemLocation *location, int type, CUmemPoolProps *properties) {
    REQUIRE(location);
    *properties = (CUmemPoolProps){type, .location = *location};
    return check_properties(properties, &(struct device *){0}, &(enum memory_kind){0});
}

static CUresult find_pool_of(CUmemoryPool *handle, const CUmemLocation *location, int type, bool current) {
    REQUIRE(handle);
    CUmemPoolProps wanted;
    TRY(describe_place(location, type, &wanted));
    struct pool *pool;
    LIST_FOREACH(pool, &pools, in_process) {
        if ((current ? pool->is_current : pool->is_default) && serves(pool, &wanted)) {
            *handle = pool->object.handle;
            return CUDA_SUCCESS;
        }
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
    struct pool *chosen, *pool;
    TRY(pool_find(handle, &chosen));
    REQUIRE(serves(chosen, &wanted));
    LIST_FOREACH(pool, &pools, in_process) {
        if (serves(pool, &wanted))
            pool->is_current = pool == chosen;
    }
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
