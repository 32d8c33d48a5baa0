#include "device.h"

#include "../core/generation.h"
#include "../core/thread.h"

struct device devices[MAX_DEVICES];
int device_count;

CUresult device_find(CUdevice ordinal, struct device **device) {
    REQUIRE_OR(ordinal >= 0 && ordinal < device_count, CUDA_ERROR_INVALID_DEVICE);
    *device = &devices[ordinal];
    return CUDA_SUCCESS;
}

CUresult device_select(const struct device *device) {
    if (this_thread.selected_device != device) {
        TRY(HIP(SetDevice, device->hip_ordinal));
        this_thread.selected_device = device;
        generations.streams++;
    }
    return CUDA_SUCCESS;
}

CUresult device_provide_transfer_stream(struct device *device) {
    if (device->transfer_stream)
        return CUDA_SUCCESS;
    return HIP(StreamCreateWithPriority, &device->transfer_stream, CU_STREAM_NON_BLOCKING,
               HIP_DRIVERS_PRIORITY);
}

CUresult device_write(struct device *device, CUdeviceptr to, const void *data, size_t size) {
    TRY(device_provide_transfer_stream(device));
    hipStream_t stream = device->transfer_stream;
    TRY(data ? HIP(MemcpyAsync, to, (CUdeviceptr)data, size, HIP_COPY_BY_ADDRESS, stream)
             : HIP(MemsetD8Async, to, 0, size, stream));
    return HIP(StreamSynchronize, stream);
}

CUresult allocate_coherent(void **pointer, size_t size) {
    return HIP(HostMalloc, pointer, size, HIP_HOST_PORTABLE | HIP_HOST_MAPPED | HIP_HOST_COHERENT);
}

bool devices_have_host_atomics(void) {
    for (int i = 0; i < device_count; i++)
        if (!devices[i].has_host_atomics)
            return false;
    return true;
}

// Memory that is not coherent is cached by the GPU, whose atomics then need no help from the bus.
CUresult allocate_managed(void **pointer, size_t size) {
    if (devices_have_host_atomics())
        return allocate_coherent(pointer, size);
    return HIP(HostMalloc, pointer, size, HIP_HOST_PORTABLE | HIP_HOST_MAPPED | HIP_HOST_NOT_COHERENT);
}
