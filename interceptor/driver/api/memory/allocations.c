// Allocating and freeing device, pinned, registered and managed memory.
#include "../../context/activity.h"
#include "../../context/context_use.h"
#include "../../device/device_memory.h"
#include "../../memory/allocator.h"
#include "../../memory/graph_memory.h"
#include "../../stream/stream_capture.h"
#include "../../transfer/pooled_memory.h"
#include "../entry_points.h"

static CUresult context_for_allocating(struct context **context) {
    TRY(context_current(context));
    return stream_captures_forbid_unsafe_call();
}

CUresult api_cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    struct context *context;
    TRY(context_for_allocating(&context));
    REQUIRE(address && size);
    return memory_allocate_on_device(context, address, size);
}

CUresult api_cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                                unsigned element_size) {
    REQUIRE(pitch && (element_size == 4 || element_size == 8 || element_size == 16));
    size_t row = align_up(width, PITCH_ALIGNMENT), size;
    REQUIRE_MEMORY(row >= width && !__builtin_mul_overflow(row, height, &size));
    TRY(api_cuMemAlloc_v2(address, size));
    *pitch = row;
    return CUDA_SUCCESS;
}

CUresult api_cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
    struct context *context;
    TRY(context_for_allocating(&context));
    unsigned known = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    REQUIRE(pointer && !(flags & ~known));
    *pointer = NULL;
    struct allocation description = {.size = size, .kind = MEMORY_PINNED, .flags = flags};
    return size ? memory_allocate_on_host(context, pointer, description) : CUDA_SUCCESS;
}

CUresult api_cuMemAllocHost_v2(void **pointer, size_t size) {
    return api_cuMemHostAlloc(pointer, size, 0);
}

CUresult api_cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    struct context *context;
    TRY(context_for_allocating(&context));
    REQUIRE(address && size && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
    struct allocation description = {.size = size, .kind = MEMORY_MANAGED, .synchronous = true};
    return memory_allocate_on_host(context, (void **)address, description);
}

static CUresult find_freeable(CUdeviceptr address, unsigned kinds, struct allocation **result) {
    struct allocation *allocation = *result = allocation_at(address);
    REQUIRE(allocation && allocation->base == address);
    // cuMemFree takes whatever a pool gave.
    REQUIRE(kinds & 1u << (allocation->owner == OWNER_POOL ? MEMORY_DEVICE : allocation->kind));
    REQUIRE(allocation->owner == OWNER_PROGRAM || allocation->owner == OWNER_POOL ||
            allocation->owner == OWNER_GRAPH);
    return CUDA_SUCCESS;
}

// Frees memory of one of the `kinds`, once the work that may use it has ended.
static CUresult free_when_idle(CUdeviceptr address, unsigned kinds) {
    struct allocation *allocation;
    TRY(find_freeable(address, kinds, &allocation));
    TRY(stream_captures_forbid_unsafe_call());
    struct context *context = allocation->context;
    TRY(context ? context_use(context) : context_current(&context));
    TRY(context_after_wait(context, HIP_WAIT(DeviceSynchronize)));
    TRY(find_freeable(address, kinds, &allocation));  // Another thread may have freed it meanwhile.
    switch (allocation->owner) {
    case OWNER_POOL: return pool_free(allocation, context->legacy_stream);
    case OWNER_GRAPH: return graph_memory_free(allocation);
    default: return allocation_free(allocation);
    }
}

CUresult api_cuMemFree_v2(CUdeviceptr address) {
    struct context *context;
    if (!address)
        return context_current(&context);
    return free_when_idle(address, 1u << MEMORY_DEVICE | 1u << MEMORY_MANAGED);
}

CUresult api_cuMemFreeHost(void *pointer) {
    return pointer ? free_when_idle((CUdeviceptr)pointer, 1u << MEMORY_PINNED) : CUDA_SUCCESS;
}

CUresult api_cuMemHostUnregister(void *pointer) {
    REQUIRE(pointer);
    const struct allocation *allocation = allocation_at((CUdeviceptr)pointer);
    REQUIRE_OR(allocation, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    return free_when_idle((CUdeviceptr)pointer, 1u << MEMORY_REGISTERED);
}

CUresult api_cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    struct context *context;
    TRY(context_current(&context));
    size_t available;
    TRY(device_free_bytes(context->device, &available));
    SET_OPTIONAL(free_bytes, available);
    SET_OPTIONAL(total_bytes, context->device->memory_bytes);
    return CUDA_SUCCESS;
}

CUresult api_cuMemHostRegister_v2(void *pointer, size_t size, unsigned flags) {
    struct context *context;
    TRY(context_for_allocating(&context));
    CUdeviceptr base = (CUdeviceptr)pointer;
    REQUIRE(pointer && size && base + size > base && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    const struct allocation *known = allocation_overlapping(base, size);
    if (known)
        return known->kind == MEMORY_REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                                : CUDA_ERROR_INVALID_VALUE;
    return memory_register(context, pointer, size, flags);
}
