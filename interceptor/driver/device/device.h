// The GPUs that the program sees, each presented as a device of compute capability 8.6.
#pragma once

#include "../backend/hip.h"

enum { MAX_DEVICES = 32 };

// What sm_86 allows, apart from the limits that kernels are compiled for: abi.h.
enum {
    CAPABILITY = 86,
    WARP_SIZE = 32,
    MAX_BLOCK_Z = 64,
    MAX_GRID_X = INT32_MAX,
    DEFAULT_SHARED_BYTES = 49152,
    RESERVED_SHARED_BYTES = 1024,
    MULTIPROCESSOR_THREADS = 1536,
    MULTIPROCESSOR_BLOCKS = 16,
    PITCH_ALIGNMENT = 512,
};

struct device {
    CUdevice ordinal;
    int hip_ordinal;
    char name[256], target[32];
    CUuuid uuid;
    size_t memory_bytes;
    size_t overflow_bytes;      // The part of it that is host memory, which hipMalloc does not reach.
    bool hip_uses_host_memory;  // hipMalloc competes with the host's programs.
    int multiprocessors, lds_bytes, clock_khz, memory_clock_khz, bus_width, l2_bytes, integrated;
    int pci_domain, pci_bus, pci_device;
    int has_virtual_memory;
    bool migrates_memory;
    unsigned scheduling;   // The CU_CTX_SCHED flag that HIP was last given.
    int has_host_atomics;  // Its link to the host carries PCIe's atomics.
    uint32_t steady_tick;  // As the trailer has it.

    struct context *primary;
    bool holds_fault;             // HIP may repeat a fault that its context has already been told of.
    hipStream_t transfer_stream;  // For the driver's own copies.
    hipEvent_t cooperative_done;  // The end of the latest cooperative launch.
};

extern struct device devices[MAX_DEVICES];
extern int device_count;

CUresult device_find(CUdevice ordinal, struct device **device);
// Directs this thread's HIP calls to the device.
CUresult device_select(const struct device *device);

// Writes the driver's own data to the selected device at once, whatever the program's streams are doing.
// NULL data means zeros.
CUresult device_write(struct device *device, CUdeviceptr to, const void *data, size_t size);
CUresult device_provide_transfer_stream(struct device *device);
// Pinned host memory that every device sees at the same address and never caches.
CUresult allocate_coherent(void **pointer, size_t size);
// Host memory on which the atomics of kernels work.
CUresult allocate_managed(void **pointer, size_t size);
bool devices_have_host_atomics(void);
