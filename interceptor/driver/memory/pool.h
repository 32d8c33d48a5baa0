// Pools, and the freed blocks that they keep, each with the event after which it is free.
// transfer/pooled_memory.h allocates from them in a stream's order.
#pragma once

#include "allocation.h"

struct usage {
    uint64_t current, high;
};

static inline void usage_add(struct usage *usage, size_t bytes) {
    usage->current += bytes;
    usage->high = MAX(usage->high, usage->current);
}

struct block {
    LIST_ENTRY(block) in_spare;
    struct pool *pool;
    enum memory_kind kind;  // The pool's, which may go first.
    CUdeviceptr address;
    size_t size;
    hipEvent_t freed;
    const struct device *device_of_event;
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

extern LIST_HEAD(pool_list, pool) pools;

CUresult pool_new(struct device *device, enum memory_kind kind, const CUmemPoolProps *properties,
                  struct pool **pool);
CUresult pool_find(CUmemoryPool handle, struct pool **pool);
CUmemoryPool pool_of(const struct allocation *allocation);
void pool_destroy(struct pool *pool);

// Whether the pool has that place and type.
bool pool_serves(const struct pool *pool, const CUmemPoolProps *wanted);
// The current or the default pool of a place and type, or NULL.
struct pool *pool_serving(const CUmemPoolProps *wanted, bool current);
void pool_make_current(const struct pool *chosen);

// Blocks first leave their pools and are then freed, since HIP's free waits for the device.
void pool_take_spare(struct pool *pool, uint64_t bytes_to_keep, struct blocks *taken);
void pool_free_blocks(struct blocks *blocks);
void pool_trim(struct pool *pool, uint64_t bytes_to_keep);
// Gives back all that the device's pools have spare. False means that there was nothing.
bool pools_release_spare(const struct device *device);
