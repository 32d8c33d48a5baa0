#include "allocator.h"

#include "../device/device_memory.h"
#include "graph_memory.h"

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
        memory_release(description.kind, description.base);
    return result;
}

CUresult memory_allocate_on_device(struct context *context, CUdeviceptr *address, size_t size) {
    CUdeviceptr base;
    TRY(device_allocate(context->device, &base, size));
    TRY(hand_out(context, (struct allocation){.base = base, .size = size}));
    *address = base;
    return CUDA_SUCCESS;
}

CUresult memory_allocate_on_host(struct context *context, void **pointer, struct allocation description) {
    REQUIRE_MEMORY(description.size <= SIZE_MAX / 2);
    void *base;
    TRY((description.kind == MEMORY_MANAGED ? allocate_managed : allocate_coherent)(&base, description.size));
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
    TRY(hand_out(context, description));
    if (on_device == base)
        return CUDA_SUCCESS;
    struct allocation *host_view = allocation_at(base), device_view = *host_view;
    device_view.base = device_view.device_base = on_device;
    device_view.owner = OWNER_DRIVER;
    result = allocation_add(device_view, NULL);
    if (result)
        allocation_free(host_view);
    else
        host_view->device_base = on_device;
    return result;
}
