#include "pool.h"

#include "../context/activity.h"
#include "../context/host_map.h"

struct pool_list pools;

CUresult pool_new(struct device *device, enum memory_kind kind, const CUmemPoolProps *properties,
                  struct pool **result) {
    struct pool *pool = *result = object_new(KIND_POOL, sizeof *pool);
    REQUIRE_MEMORY(pool);
    pool->device = device;
    pool->kind = kind;
    pool->properties = *properties;
    for (size_t i = 0; i < COUNT(pool->reuse_policies); i++)
        pool->reuse_policies[i] = true;
    for (int ordinal = 0; ordinal < device_count; ordinal++)
        if (kind == MEMORY_MANAGED || (kind == MEMORY_DEVICE && ordinal == device->ordinal))
            pool->access[ordinal] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    LIST_INSERT_HEAD(&pools, pool, in_process);
    return CUDA_SUCCESS;
}

CUresult pool_find(CUmemoryPool handle, struct pool **pool) {
    *pool = handle_find(handle, KIND_POOL);
    REQUIRE(*pool && !(*pool)->destroyed);
    return object_pin(&(*pool)->object);
}

CUmemoryPool pool_of(const struct allocation *allocation) {
    const struct block *block = allocation->keeper;
    return block->pool->object.handle;
}

bool pool_serves(const struct pool *pool, const CUmemPoolProps *wanted) {
    const CUmemPoolProps *own = &pool->properties;
    return own->allocType == wanted->allocType && own->location.type == wanted->location.type &&
           own->location.id == wanted->location.id;
}

struct pool *pool_serving(const CUmemPoolProps *wanted, bool current) {
    struct pool *pool;
    LIST_FOREACH(pool, &pools, in_process) {
        if ((current ? pool->is_current : pool->is_default) && pool_serves(pool, wanted))
            break;
    }
    return pool;
}

void pool_make_current(const struct pool *chosen) {
    struct pool *pool;
    LIST_FOREACH(pool, &pools, in_process) {
        if (pool_serves(pool, &chosen->properties))
            pool->is_current = pool == chosen;
    }
}

void pool_take_spare(struct pool *pool, uint64_t bytes_to_keep, struct blocks *taken) {
    while (pool->reserved.current > bytes_to_keep && !LIST_EMPTY(&pool->spare)) {
        struct block *block = LIST_FIRST(&pool->spare);
        LIST_REMOVE(block, in_spare);
        LIST_INSERT_HEAD(taken, block, in_spare);
        pool->reserved.current -= block->size;
    }
}

void pool_free_blocks(struct blocks *blocks) {
    while (!LIST_EMPTY(blocks)) {
        SCOPED struct block *block = LIST_FIRST(blocks);
        LIST_REMOVE(block, in_spare);
        HIP_WAIT(EventSynchronize, block->freed);
        HIP(EventDestroy, block->freed);
        memory_release(block->kind, block->address);
        if (block->kind != MEMORY_DEVICE)
            host_map_remove(block->address, block->size);
    }
}

void pool_trim(struct pool *pool, uint64_t bytes_to_keep) {
    struct blocks taken = {0};
    pool_take_spare(pool, bytes_to_keep, &taken);
    if (pool->destroyed && !pool->reserved.current) {
        LIST_REMOVE(pool, in_process);
        object_delete(&pool->object);
    }
    pool_free_blocks(&taken);
}

void pool_destroy(struct pool *pool) {
    pool->is_current = false;
    pool->destroyed = true;
    pool_trim(pool, 0);
}

bool pools_release_spare(const struct device *device) {
    struct blocks taken = {0};
    struct pool *pool;
    LIST_FOREACH(pool, &pools, in_process) {
        if (pool->device == device)
            pool_take_spare(pool, 0, &taken);
    }
    bool any = !LIST_EMPTY(&taken);
    pool_free_blocks(&taken);
    return any;
}
