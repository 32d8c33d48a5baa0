#include "allocator.h"

#include "../device/device_memory.h"
#include "graph_memory.h"

// Moving managed memory stops the card's queues, which costs more than reading a little across the bus.
enum { LEAST_MIGRATED_BYTES = 256 << 10 };

CUresult device_allocate(struct device *device, CUdeviceptr *address, size_t size) {
    REQUIRE_MEMORY(size <= device->memory_bytes);
    CUresult result = device_malloc(device, address, size);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && pools_release_spare(device))
        result = device_malloc(device, address, size);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && graph_memory_trim(device))
        result = device_malloc(device, address, size);
    return result;
}

// Gives fresh memory to the program, or back to HIP if it cannot be recorded.
static CUresult hand_out(struct context *context, struct allocation description) {
    description.context = context;
    description.device = context->device;
    CUresult result = allocation_add(description, NULL);
    if (result)
        allocation_release(&description);
    return result;
}

CUresult memory_allocate_on_device(struct context *context, CUdeviceptr *address, size_t size) {
    CUdeviceptr base;
    TRY(device_allocate(context->device, &base, size));
    TRY(hand_out(context, (struct allocation){.base = base, .size = size}));
    *address = base;
    return CUDA_SUCCESS;
}

static bool worth_migrating(size_t size) {
    for (int i = 0; i < device_count; i++)
        if (!devices[i].migrates_memory || devices[i].integrated)
            return false;
    return size >= LEAST_MIGRATED_BYTES && devices_have_host_atomics();
}

CUresult memory_allocate_on_host(struct context *context, void **pointer, struct allocation description) {
    REQUIRE_MEMORY(description.size <= SIZE_MAX / 2);
    void *base;
    description.migrates = description.kind == MEMORY_MANAGED && worth_migrating(description.size) &&
                           !HIP(MallocManaged, &base, description.size, CU_MEM_ATTACH_GLOBAL);
    if (!description.migrates)
        TRY((description.kind == MEMORY_MANAGED ? allocate_managed : allocate_coherent)(&base,
                                                                                        description.size));
    description.base = (CUdeviceptr)base;
    TRY(hand_out(context, description));
    *pointer = base;
    return CUDA_SUCCESS;
}

CUresult memory_register(struct context *context, void *pointer, size_t size, unsigned flags) {
    CUdeviceptr base = (CUdeviceptr)pointer, on_device;
    TRY(HIP(HostRegister, pointer, size, HIP_HOST_PORTABLE | HIP_HOST_MAPPED));
    struct allocation description = {.base = base, .size = size, .kind = MEMORY_REGISTERED, .flags = flags};
    CUresult result = HIP(HostGetDevicePointer, &on_device, pointer, 0);
    if (result) {
        memory_release(MEMORY_REGISTERED, base);
        return result;
    }
    description.device_base = on_device;
    TRY(hand_out(context, description));
    if (on_device == base)
        return CUDA_SUCCESS;
    struct allocation *host_view = allocation_at(base), device_view = *host_view;
    device_view.base = on_device;
    device_view.owner = OWNER_DRIVER;
    result = allocation_add(device_view, NULL);
    if (result) {
        allocation_remove(host_view);
        memory_release(MEMORY_REGISTERED, base);
    }
    return result;
}
