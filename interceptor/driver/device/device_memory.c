#include "device_memory.h"

#include <stdio.h>

// Older HIP calls no GPU integrated.
static const char *const integrated_targets[] = {
#include "integrated_targets.def"
};

// The number on the first line of the file that fits the format, or 0.
static size_t read_number(const char *path, const char *format) {
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    size_t number = 0;
    char line[128];
    while (fgets(line, sizeof line, file) && sscanf(line, format, &number) != 1) {
    }
    fclose(file);
    return number;
}

static size_t host_bytes(const char *format) {
    size_t kib = read_number("/proc/meminfo", format);
    return kib ? kib * 1024 : SIZE_MAX;
}

// "vram" is what the firmware set aside, and "gtt" what Linux lets the GPU have of its own memory.
static size_t amdgpu_bytes(const struct device *device, const char *name) {
    char path[128];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%04x:%02x:%02x.0/mem_info_%s", device->pci_domain,
             device->pci_bus, device->pci_device, name);
    return read_number(path, "%zu");
}

void device_size_up(struct device *device) {
    for (size_t i = 0; i < COUNT(integrated_targets); i++)
        device->integrated |= !strcmp(device->target, integrated_targets[i]);
    size_t set_aside = device->integrated ? amdgpu_bytes(device, "vram_total") : 0;
    if (!set_aside)
        return;
    size_t host = host_bytes("MemTotal: %zu");
    device->hip_uses_host_memory = device->memory_bytes > set_aside;
    if (device->hip_uses_host_memory) {
        device->memory_bytes = MIN(device->memory_bytes, host);
    } else {
        device->overflow_bytes = MIN(amdgpu_bytes(device, "gtt_total"), host);
        device->memory_bytes += device->overflow_bytes;
    }
}

static size_t free_overflow_bytes(const struct device *device) {
    size_t used = MIN(amdgpu_bytes(device, "gtt_used"), device->overflow_bytes);
    return MIN(device->overflow_bytes - used, host_bytes("MemAvailable: %zu"));
}

CUresult device_free_bytes(const struct device *device, size_t *bytes) {
    size_t total;
    TRY(HIP(MemGetInfo, bytes, &total));
    *bytes = MIN(*bytes, device->memory_bytes - device->overflow_bytes);
    if (device->hip_uses_host_memory)
        *bytes = MIN(*bytes, host_bytes("MemAvailable: %zu"));
    if (device->overflow_bytes)
        *bytes += free_overflow_bytes(device);
    return CUDA_SUCCESS;
}

CUresult device_malloc(const struct device *device, CUdeviceptr *address, size_t size) {
    CUresult result = HIP(Malloc, address, size);
    if (result != CUDA_ERROR_OUT_OF_MEMORY || !device->overflow_bytes || size > free_overflow_bytes(device))
        return result;
    // Memory that is not coherent with the host is cached like the GPU's own, and hipFree takes it too.
    return HIP(HostMalloc, (void **)address, size,
               HIP_HOST_PORTABLE | HIP_HOST_MAPPED | HIP_HOST_NOT_COHERENT);
}
