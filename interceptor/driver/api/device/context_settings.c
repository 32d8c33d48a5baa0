// A context's limits, preferences and identity.
#include "../../context/context_use.h"
#include "../../context/settings.h"
#include "../../stream/stream.h"
#include "../entry_points.h"

static CUresult check_limit(int limit) {
    REQUIRE(limit >= 0 && limit < CU_LIMIT_MAX);
    return limit < LIMIT_COUNT ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

CUresult api_cuCtxGetLimit(size_t *value, int limit) {
    REQUIRE(value);
    TRY(check_limit(limit));
    struct context *context;
    TRY(context_current(&context));
    *value = context->limits[limit];
    return CUDA_SUCCESS;
}

CUresult api_cuCtxSetLimit(int limit, size_t value) {
    REQUIRE_OR(limit < LIMIT_COUNT || limit >= CU_LIMIT_MAX,
               CUDA_ERROR_NOT_PERMITTED);  // They are read-only.
    TRY(check_limit(limit));
    struct context *context;
    TRY(context_current(&context));
    REQUIRE(value <= limit_maximum(limit));
    // These two are fixed once a kernel has used them.
    REQUIRE(limit != CU_LIMIT_PRINTF_FIFO_SIZE || !context->runtime.messages);
    REQUIRE(limit != CU_LIMIT_MALLOC_HEAP_SIZE || !context->runtime.heap);
    REQUIRE_MEMORY(limit != CU_LIMIT_MALLOC_HEAP_SIZE || value <= context->device->memory_bytes);
    context_set_limit(context, limit, value);
    return CUDA_SUCCESS;
}

CUresult api_cuCtxGetCacheConfig(int *config) {
    REQUIRE(config);
    struct context *context;
    TRY(context_current(&context));
    *config = context->cache_config;
    return CUDA_SUCCESS;
}

CUresult api_cuCtxSetCacheConfig(int config) {
    REQUIRE(config >= 0 && config <= CU_FUNC_CACHE_PREFER_EQUAL);
    struct context *context;
    TRY(context_current(&context));
    context->cache_config = config;
    return CUDA_SUCCESS;
}

CUresult api_cuCtxGetSharedMemConfig(int *config) {
    REQUIRE(config);
    struct context *context;
    TRY(context_current(&context));
    *config = context->shared_config;
    return CUDA_SUCCESS;
}

// CUDA defines this to do nothing on a device whose banks have a fixed size.
CUresult api_cuCtxSetSharedMemConfig(int config) {
    REQUIRE(config >= 0 && config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    struct context *context;
    return context_current(&context);
}

// No cache line is ever persisting, so there is none to reset.
CUresult api_cuCtxResetPersistingL2Cache(void) {
    struct context *context;
    return context_current(&context);
}

CUresult api_cuCtxGetFlags(unsigned *flags) {
    REQUIRE(flags);
    struct context *context;
    TRY(context_find(NULL, &context));
    *flags = context->flags | (context_is_primary(context) ? CU_CTX_MAP_HOST : 0);
    return CUDA_SUCCESS;
}

CUresult api_cuCtxGetId(CUcontext handle, uint64_t *id) {
    REQUIRE(id);
    struct context *context;
    TRY(context_find(handle, &context));
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult api_cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    struct context *context;
    TRY(context_find(NULL, &context));
    SET_OPTIONAL(least, LEAST_PRIORITY);
    SET_OPTIONAL(greatest, GREATEST_PRIORITY);
    return CUDA_SUCCESS;
}

// CUDA defines these two to do nothing when no profiler is attached.
CUresult api_cuProfilerStart(void) {
    struct context *context;
    return context_find(NULL, &context);
}

CUresult api_cuProfilerStop(void) {
    return api_cuProfilerStart();
}
