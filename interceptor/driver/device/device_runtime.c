#include "device_runtime.h"

#include "context.h"
#include "../module/library.h"
#include "../core/log.h"
#include "messages.h"

// Records hold their format strings, which CUDA's do not, so the same limit needs more room.
enum { MESSAGE_ROOM_FACTOR = 8 };

enum { SUSPECTS = 3 };

static CUresult allocate_with(struct device *device, CUdeviceptr *address, const void *data, size_t size) {
    CUdeviceptr fresh;
    TRY(HIP(Malloc, &fresh, size));
    CUresult result = device_write(device, fresh, data, size);
    if (result)
        HIP(Free, fresh);
    else
        *address = fresh;
    return result;
}

// Writes the fields from `first` up to `end`, and no others, which running kernels may be using.
static CUresult update_block(struct context *context, const struct service_block *block, size_t first,
                             size_t end) {
    return device_write(context->device, context->services.block + first, (char *)block + first, end - first);
}

static CUresult provide_block(struct context *context) {
    struct services *services = &context->services;
    if (!services->status) {
        TRY(allocate_coherent((void **)&services->status, sizeof *services->status));
        *services->status = (struct status_record){0};
    }
    struct service_block block = {.status = (uintptr_t)services->status};
    return allocate_with(context->device, &services->block, &block, sizeof block);
}

static CUresult provide_messages(struct context *context) {
    struct services *services = &context->services;
    size_t limit = MIN(context->limits[CU_LIMIT_PRINTF_FIFO_SIZE], SIZE_MAX / MESSAGE_ROOM_FACTOR);
    if (!services->messages)
        TRY(messages_open(&services->messages, limit * MESSAGE_ROOM_FACTOR));
    struct service_block block = {
        .messages = (uintptr_t)services->messages,
        .messages_size = messages_capacity(services->messages),
    };
    return update_block(context, &block, offsetof(struct service_block, messages),
                        offsetof(struct service_block, messages_claimed));
}

static CUresult provide_heap(struct context *context) {
    struct services *services = &context->services;
    size_t size = context->limits[CU_LIMIT_MALLOC_HEAP_SIZE];
    if (!services->heap)
        TRY(allocate_with(context->device, &services->heap, NULL, size));
    struct service_block block = {.heap = services->heap, .heap_size = size};
    return update_block(context, &block, offsetof(struct service_block, heap),
                        offsetof(struct service_block, stopped));
}

CUresult services_provide(struct context *context, uint32_t needs) {
    struct services *services = &context->services;
    if (!services->block)
        TRY(provide_block(context));
    if (needs & ~services->provided & NEEDS_MESSAGES)
        TRY(provide_messages(context));
    if (needs & ~services->provided & NEEDS_HEAP)
        TRY(provide_heap(context));
    services->provided |= needs;
    return CUDA_SUCCESS;
}

CUresult services_provide_pinned_ranges(struct context *context, size_t size) {
    struct services *services = &context->services;
    if (!services->pinned_ranges)
        TRY(allocate_with(context->device, &services->pinned_ranges, NULL, size));
    struct service_block block = {.pinned_ranges = services->pinned_ranges};
    return update_block(context, &block, offsetof(struct service_block, pinned_ranges), sizeof block);
}

// The barrier of cooperative_groups leaves its count at zero, so launches that take turns can share one.
CUresult services_provide_grid_workspace(struct context *context) {
    const struct {
        uint32_t size, barrier;
    } workspace = {.size = sizeof workspace};
    if (context->services.grid_workspace)
        return CUDA_SUCCESS;
    return allocate_with(context->device, &context->services.grid_workspace, &workspace, sizeof workspace);
}

void services_release(struct services *services) {
    struct services old = *services;
    *services = (struct services){0};
    CUdeviceptr on_device[] = {old.block, old.heap, old.grid_workspace, old.pinned_ranges};
    for (size_t i = 0; i < COUNT(on_device); i++)
        if (on_device[i])
            HIP_WAIT(Free, on_device[i]);
    if (old.messages)
        HIP_WAIT(HostFree, old.messages);
    if (old.status)
        HIP_WAIT(HostFree, old.status);
}

void services_print_messages(struct services *services) {
    if (services->messages)
        messages_print(services->messages, services->status);
}

static const struct stop {
    CUresult error;
    const char *cause;
} stops[] = {
    [STOP_NONE] = {CUDA_SUCCESS, NULL},
    [STOP_TRAP] = {CUDA_ERROR_LAUNCH_FAILED, "it executed trap"},
    [STOP_ASSERT] = {CUDA_ERROR_ASSERT, NULL},  // It has spoken for itself.
    [STOP_WARP_MASK] = {CUDA_ERROR_LAUNCH_FAILED, "a warp operation names a lane that cannot arrive"},
    [STOP_BAD_CALL] = {CUDA_ERROR_INVALID_PC, "it called a pointer to no function of that signature"},
    [STOP_OVERFLOW] = {CUDA_ERROR_HARDWARE_STACK_ERROR,
                       "a thread overflowed its stack, whose size follows cudaLimitStackSize"},
    [STOP_OUTSIDE_SURFACE] = {CUDA_ERROR_ILLEGAL_ADDRESS, "it reached outside a surface"},
    [STOP_HOST_ATOMIC] = {CUDA_ERROR_INVALID_ADDRESS_SPACE,
                          "it used an atomic on pinned host memory, and the card's slot has no PCIe atomics"},
};

static const struct stop *stop_of(const struct status_record *status) {
    uint32_t reason = status ? __atomic_load_n(&status->stop, __ATOMIC_ACQUIRE) : STOP_NONE;
    return &stops[reason < COUNT(stops) ? reason : STOP_TRAP];
}

CUresult error_of_stop(const struct status_record *status) {
    return stop_of(status)->error;
}

CUresult services_explain_stop(struct services *services) {
    const struct stop *stop = stop_of(services->status);
    if (!stop->cause)
        return stop->error;
    uint64_t launch = __atomic_load_n(&services->status->stopped_launch, __ATOMIC_RELAXED);
    const struct kernel *kernel = NULL;
    if (services->launch_count - launch < REMEMBERED_LAUNCHES)
        kernel = handle_find(services->launched[launch % REMEMBERED_LAUNCHES], KIND_KERNEL);
    if (kernel)
        say_once("kernel %s stopped: %s", kernel->name, stop->cause);
    else
        say_once("a kernel stopped: %s", stop->cause);
    return stop->error;
}

void services_explain_fault(const struct services *services, CUresult error) {
    SCOPED_BUFFER(names);
    for (uint64_t age = 0; age < MIN(services->launch_count, SUSPECTS); age++) {
        uint64_t launch = services->launch_count - age;
        const struct kernel *kernel =
            handle_find(services->launched[launch % REMEMBERED_LAUNCHES], KIND_KERNEL);
        if (kernel)
            buffer_print(&names, "%s%s", names.size ? ", " : "", kernel->name);
    }
    if (names.size && !names.failed)
        say_once("a kernel faulted with error %d. The last launches, newest first: %s", error, names.data);
}
