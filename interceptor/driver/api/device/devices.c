// Questions about a device.
#include <stdio.h>

#include "../../../../recompile/device/abi.h"
#include "../../device/attributes.h"
#include "../../device/discovery.h"
#include "../entry_points.h"

CUresult api_cuDeviceGetCount(int *count) {
    REQUIRE(count);
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGet(CUdevice *result, int ordinal) {
    REQUIRE(result);
    struct device *device;
    TRY(device_find(ordinal, &device));
    *result = device->ordinal;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetName(char *name, int size, CUdevice ordinal) {
    REQUIRE(name && size > 0);
    struct device *device;
    TRY(device_find(ordinal, &device));
    snprintf(name, size, "%s", device->name);
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice ordinal) {
    REQUIRE(uuid);
    struct device *device;
    TRY(device_find(ordinal, &device));
    *uuid = device->uuid;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceTotalMem_v2(size_t *bytes, CUdevice ordinal) {
    REQUIRE(bytes);
    struct device *device;
    TRY(device_find(ordinal, &device));
    *bytes = device->memory_bytes;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetPCIBusId(char *text, int size, CUdevice ordinal) {
    REQUIRE(text && size > 0);
    struct device *device;
    TRY(device_find(ordinal, &device));
    snprintf(text, size, "%04X:%02X:%02X.0", device->pci_domain, device->pci_bus, device->pci_device);
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetByPCIBusId(CUdevice *ordinal, const char *text) {
    REQUIRE(ordinal && text);
    unsigned domain, bus, slot;
    if (sscanf(text, "%x:%x:%x", &domain, &bus, &slot) != 3) {
        domain = 0;
        REQUIRE(sscanf(text, "%x:%x", &bus, &slot) == 2);
    }
    const struct device *device = device_on_bus(domain, bus, slot);
    REQUIRE_OR(device, CUDA_ERROR_INVALID_DEVICE);
    *ordinal = device->ordinal;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetAttribute(int *value, int attribute, CUdevice ordinal) {
    REQUIRE(value && attribute > 0 && attribute < ATTRIBUTE_LIMIT);
    struct device *device;
    TRY(device_find(ordinal, &device));
    *value = device_attribute(device, attribute);
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceComputeCapability(int *major, int *minor, CUdevice ordinal) {
    TRY(api_cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal));
    return api_cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal);
}

CUresult api_cuDeviceGetProperties(CUdevprop *properties, CUdevice ordinal) {
    REQUIRE(properties);
    struct device *device;
    TRY(device_find(ordinal, &device));
    *properties = (CUdevprop){
        .maxThreadsPerBlock = MAX_BLOCK_THREADS,
        .maxThreadsDim = {MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, MAX_BLOCK_Z},
        .maxGridSize = {MAX_GRID_X, MAX_GRID_YZ, MAX_GRID_YZ},
        .sharedMemPerBlock = DEFAULT_SHARED_BYTES,
        .totalConstantMemory = device_attribute(device, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
        .SIMDWidth = WARP_SIZE,
        .memPitch = device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_PITCH),
        .regsPerBlock = device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
        .clockRate = device->clock_khz,
        .textureAlign = PITCH_ALIGNMENT,
    };
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetExecAffinitySupport(int *supported, int type, CUdevice ordinal) {
    REQUIRE(supported && type == CU_EXEC_AFFINITY_TYPE_SM_COUNT);
    struct device *device;
    TRY(device_find(ordinal, &device));
    *supported = 0;
    return CUDA_SUCCESS;
}

// No atomic operation is promised to be native across a bus.
CUresult api_cuDeviceGetHostAtomicCapabilities(unsigned *capabilities, const int *operations, unsigned count,
                                               CUdevice ordinal) {
    REQUIRE(capabilities && operations && count);
    struct device *device;
    TRY(device_find(ordinal, &device));
    for (unsigned i = 0; i < count; i++) {
        REQUIRE(operations[i] >= 0 && operations[i] < CU_ATOMIC_OPERATION_MAX);
        capabilities[i] = 0;
    }
    return CUDA_SUCCESS;
}
