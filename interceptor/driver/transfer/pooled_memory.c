#include "pooled_memory.h"

#include "../context/host_map.h"
#include "../memory/allocator.h"

enum { BLOCK_ALIGNMENT = 512 };
enum { LIMIT_STEP = 32 << 20 };  // NVIDIA's pools grow by this much, also past their limit.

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
    *block = (struct block){.pool = pool, .kind = pool->kind, .size = size, .device_of_event = pool->device};
    TRY(device_select(pool->device));
    TRY(HIP(EventCreateWithFlags, &block->freed, CU_EVENT_DISABLE_TIMING));
    CUresult error = pool->kind == MEMORY_DEVICE    ? device_allocate(pool->device, &block->address, size)
                     : pool->kind == MEMORY_MANAGED ? allocate_managed((void **)&block->address, size)
                                                    : allocate_coherent((void **)&block->address, size);
    // The map keeps the block until HIP has it back, since work that is queued outlives an allocation.
    if (!error && pool->kind != MEMORY_DEVICE && (error = host_map_add(block->address, size)))
        memory_release(pool->kind, block->address);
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

CUresult pool_allocate(struct pool *pool, size_t size, const struct stream *stream, CUdeviceptr *address) {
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

// An event can be recorded only on its own device, and a stream of any device may free a block.
static CUresult move_event(struct block *block, struct device *device) {
    if (block->device_of_event == device)
        return CUDA_SUCCESS;
    hipEvent_t event;
    TRY(device_select(device));
    TRY(HIP(EventCreateWithFlags, &event, CU_EVENT_DISABLE_TIMING));
    HIP(EventDestroy, block->freed);
    block->freed = event, block->device_of_event = device;
    return CUDA_SUCCESS;
}

CUresult pool_free(struct allocation *allocation, struct stream *stream) {
    struct block *block = allocation->keeper;
    struct pool *pool = block->pool;
    pool->used.current -= allocation->size;
    allocation_remove(allocation);
    CUresult result = move_event(block, stream->context->device)
                          ? stream_wait(stream)
                          : HIP(EventRecord, block->freed, stream->hip);
    block->freeing_stream = stream->id;
    LIST_INSERT_HEAD(&pool->spare, block, in_spare);
    if (pool->destroyed)
        pool_trim(pool, 0);
    return result;
}
