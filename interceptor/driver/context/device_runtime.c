#include "device_runtime.h"

#include "../core/buffer.h"
#include "../core/log.h"
#include "activity.h"
#include "messages.h"

// Records hold their format strings, which CUDA's do not, so the same limit needs more room.
enum { MESSAGE_ROOM_FACTOR = 8 };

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
static CUresult update_block(struct context *context, const struct runtime_block *block, size_t first,
                             size_t end) {
    return device_write(context->device, context->runtime.block + first, (char *)block + first, end - first);
}

static CUresult provide_block(struct context *context) {
    struct device_runtime *runtime = &context->runtime;
    if (!runtime->status) {
        TRY(allocate_coherent((void **)&runtime->status, sizeof *runtime->status));
        *runtime->status = (struct status_record){0};
    }
    struct runtime_block block = {.status = (uintptr_t)runtime->status};
    return allocate_with(context->device, &runtime->block, &block, sizeof block);
}

static CUresult provide_messages(struct context *context) {
    struct device_runtime *runtime = &context->runtime;
    size_t limit = MIN(context->limits[CU_LIMIT_PRINTF_FIFO_SIZE], SIZE_MAX / MESSAGE_ROOM_FACTOR);
    if (!runtime->messages)
        TRY(messages_open(&runtime->messages, limit * MESSAGE_ROOM_FACTOR));
    struct runtime_block block = {
        .messages = (uintptr_t)runtime->messages,
        .messages_size = messages_capacity(runtime->messages),
    };
    return update_block(context, &block, offsetof(struct runtime_block, messages),
                        offsetof(struct runtime_block, messages_used));
}

static CUresult provide_heap(struct context *context) {
    struct device_runtime *runtime = &context->runtime;
    size_t size = context->limits[CU_LIMIT_MALLOC_HEAP_SIZE];
    if (!runtime->heap)
        TRY(allocate_with(context->device, &runtime->heap, NULL, size));
    struct runtime_block block = {.heap = runtime->heap, .heap_size = size};
    return update_block(context, &block, offsetof(struct runtime_block, heap),
                        offsetof(struct runtime_block, stopped));
}

CUresult device_runtime_provide(struct context *context, uint32_t needs) {
    struct device_runtime *runtime = &context->runtime;
    if (!runtime->block)
        TRY(provide_block(context));
    if (needs & ~runtime->provided & NEEDS_MESSAGES)
        TRY(provide_messages(context));
    if (needs & ~runtime->provided & NEEDS_HEAP)
        TRY(provide_heap(context));
    runtime->provided |= needs;
    return CUDA_SUCCESS;
}

CUresult device_runtime_provide_pinned_ranges(struct context *context, size_t size) {
    struct device_runtime *runtime = &context->runtime;
    if (!runtime->pinned_ranges)
        TRY(allocate_with(context->device, &runtime->pinned_ranges, NULL, size));
    struct runtime_block block = {.pinned = runtime->pinned_ranges};
    return update_block(context, &block, offsetof(struct runtime_block, pinned),
                        offsetof(struct runtime_block, host_map));
}

CUresult device_runtime_provide_host_map(struct context *context, const uint8_t *map) {
    struct runtime_block block = {0};
    TRY(allocate_with(context->device, &block.host_map, map, HOST_MAP_BYTES));
    CUresult result = update_block(context, &block, offsetof(struct runtime_block, host_map), sizeof block);
    if (result)
        HIP(Free, block.host_map);
    else
        context->runtime.host_map = block.host_map;
    return result;
}

// The barrier of cooperative_groups leaves its count at zero, so launches that take turns can share one.
CUresult device_runtime_provide_grid_workspace(struct context *context) {
    const struct {
        uint32_t size, barrier;
    } workspace = {.size = sizeof workspace};
    if (context->runtime.grid_workspace)
        return CUDA_SUCCESS;
    return allocate_with(context->device, &context->runtime.grid_workspace, &workspace, sizeof workspace);
}

void device_runtime_release(struct device_runtime *runtime) {
    struct device_runtime old = *runtime;
    *runtime = (struct device_runtime){0};
    CUdeviceptr on_device[] = {old.block, old.heap, old.grid_workspace, old.pinned_ranges, old.host_map};
    for (size_t i = 0; i < COUNT(on_device); i++)
        if (on_device[i])
            HIP_WAIT(Free, on_device[i]);
    if (old.messages)
        HIP_WAIT(HostFree, old.messages);
    if (old.status)
        HIP_WAIT(HostFree, old.status);
}

void device_runtime_print_messages(struct device_runtime *runtime) {
    if (runtime->messages)
        messages_print(runtime->messages, runtime->status);
}

static const struct stop {
    CUresult error;
    const char *cause;
} stops[] = {
    [STOP_NONE] = {CUDA_SUCCESS, NULL},
    [STOP_TRAP] = {CUDA_ERROR_LAUNCH_FAILED, "it executed trap"},
    [STOP_ASSERT] = {CUDA_ERROR_ASSERT, NULL},  // It has spoken for itself.
    [STOP_ABSENT_LANE] = {CUDA_ERROR_LAUNCH_FAILED,
                          "a warp operation or a barrier awaits a lane that cannot arrive"},
    [STOP_BAD_CALL] = {CUDA_ERROR_INVALID_PC, "it called a pointer to no function of that signature"},
    [STOP_STACK_OVERFLOW] = {CUDA_ERROR_HARDWARE_STACK_ERROR,
                             "a thread overflowed its stack, whose size follows cudaLimitStackSize"},
    [STOP_OUTSIDE_SURFACE] = {CUDA_ERROR_ILLEGAL_ADDRESS, "it reached outside a surface"},
    [STOP_HOST_ATOMIC] = {CUDA_ERROR_INVALID_ADDRESS_SPACE,
                          "it used an atomic on pinned host memory, and the card's slot has no PCIe atomics"},
};

static const struct stop *stop_of(const struct status_record *status) {
    uint32_t reason = status ? __atomic_load_n(&status->stop_reason, __ATOMIC_ACQUIRE) : STOP_NONE;
    return &stops[reason < COUNT(stops) ? reason : STOP_TRAP];
}

CUresult error_of_stop(const struct status_record *status) {
    return stop_of(status)->error;
}

CUresult device_runtime_explain_stop(struct device_runtime *runtime) {
    const struct stop *stop = stop_of(runtime->status);
    if (!stop->cause)
        return stop->error;
    uint64_t launch = __atomic_load_n(&runtime->status->stopped_launch, __ATOMIC_RELAXED);
    const char *kernel = launched_kernel_name(runtime, launch);
    if (kernel)
        say_once("kernel %s stopped: %s", kernel, stop->cause);
    else
        say_once("a kernel stopped: %s", stop->cause);
    return stop->error;
}

void device_runtime_explain_fault(const struct device_runtime *runtime, CUresult error) {
    SCOPED_BUFFER(names);
    for (uint64_t age = 0; age < MIN(runtime->launch_count, SUSPECTS); age++) {
        const char *kernel = launched_kernel_name(runtime, runtime->launch_count - age);
        if (kernel)
            buffer_print(&names, "%s%s", names.size ? ", " : "", kernel);
    }
    if (names.size && !names.failed)
        say_once("a kernel faulted with error %d. The last launches, newest first: %s", error, names.data);
}
