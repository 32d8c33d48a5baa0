#include "settings.h"

#include "../core/generation.h"

static const struct {
    size_t initial, most;
} limits[LIMIT_COUNT] = {
    [CU_LIMIT_STACK_SIZE] = {DEFAULT_STACK_BYTES, 512 << 10},
    [CU_LIMIT_PRINTF_FIFO_SIZE] = {1 << 20, SIZE_MAX},
    [CU_LIMIT_MALLOC_HEAP_SIZE] = {8 << 20, SIZE_MAX},
    [CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH] = {2, 24},
    [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = {2048, SIZE_MAX},
    [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = {64, 128},
    [CU_LIMIT_PERSISTING_L2_CACHE_SIZE] = {0, SIZE_MAX},
};

void context_reset_settings(struct context *context) {
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        context->limits[limit] = limits[limit].initial;
    context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
    context->shared_config = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
}

size_t limit_maximum(int limit) {
    return limits[limit].most;
}

// What NVIDIA's driver makes of a request.
static size_t granted(int limit, size_t value) {
    switch (limit) {
    case CU_LIMIT_STACK_SIZE: return align_up(value, 16);
    case CU_LIMIT_MALLOC_HEAP_SIZE: return align_up(MAX(value, 4 << 20), 64 << 10);
    case CU_LIMIT_PERSISTING_L2_CACHE_SIZE: return 0;  // The device's maximum.
    default: return value;
    }
}

void context_set_limit(struct context *context, int limit, size_t value) {
    context->limits[limit] = granted(limit, value);
    generations.plans++;
}
