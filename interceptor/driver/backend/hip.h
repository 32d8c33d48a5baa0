// The part of HIP that the driver uses. Its numbers are the same from ROCm 5.2 to 7.2.
#pragma once

#include "../../common/common.h"

typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;

enum hip_attribute {
    HIP_CLOCK_KHZ = 5,
    HIP_HOST_ATOMICS = 15,
    HIP_INTEGRATED = 16,
    HIP_L2_BYTES = 19,
    HIP_MANAGED_MEMORY = 24,
    HIP_THREADS_PER_MULTIPROCESSOR = 57,
    HIP_BUS_WIDTH = 59,
    HIP_MEMORY_CLOCK_KHZ = 60,
    HIP_MULTIPROCESSORS = 63,
    HIP_PCI_BUS = 67,
    HIP_PCI_DEVICE = 68,
    HIP_PCI_DOMAIN = 69,
    HIP_LDS_BYTES = 74,
    HIP_VIRTUAL_MEMORY = 89,
    HIP_STEADY_CLOCK_KHZ = 10017,
};

enum {
    HIP_DRIVERS_PRIORITY = 1,  // The lowest. CUDA has none like it, so its hardware queues are all ours.
    HIP_COPY_BY_ADDRESS = 4,
    HIP_HOST_PORTABLE = 1,
    HIP_HOST_MAPPED = 2,
    HIP_HOST_COHERENT = 0x40000000,
};

#define HIP_HOST_NOT_COHERENT 0x80000000u

// The device properties changed their layout in ROCm 6, and their function its name.
enum { HIP_PROPERTIES_BYTES = 4096, HIP_TARGET_OFFSET_IN_5 = 396, HIP_TARGET_OFFSET_IN_6 = 1160 };

// X(name without "hip", parameters). Device addresses are passed as the integers that CUDA has them in.
#define HIP_REQUIRED_FUNCTIONS(X)                                                                            \
    X(Init, (unsigned flags))                                                                                \
    X(GetDeviceCount, (int *count))                                                                          \
    X(SetDevice, (int device))                                                                               \
    X(DeviceGetName, (char *name, int size, int device))                                                     \
    X(DeviceGetAttribute, (int *value, enum hip_attribute attribute, int device))                            \
    X(DeviceTotalMem, (size_t *bytes, int device))                                                           \
    X(DeviceSynchronize, (void))                                                                             \
    X(MemGetInfo, (size_t *free, size_t *total))                                                             \
    X(ModuleLoadData, (hipModule_t * module, const void *image))                                             \
    X(ModuleUnload, (hipModule_t module))                                                                    \
    X(ModuleGetFunction, (hipFunction_t * function, hipModule_t module, const char *name))                   \
    X(ModuleLaunchKernel, (hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,        \
                           unsigned block_x, unsigned block_y, unsigned block_z, unsigned lds_bytes,         \
                           hipStream_t stream, void **parameters, void **extra))                             \
    X(Malloc, (CUdeviceptr * address, size_t size))                                                          \
    X(Free, (CUdeviceptr address))                                                                           \
    X(HostMalloc, (void **pointer, size_t size, unsigned flags))                                             \
    X(HostFree, (void *pointer))                                                                             \
    X(MemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, int kind, hipStream_t stream))            \
    X(Memcpy2DAsync, (CUdeviceptr to, size_t to_pitch, CUdeviceptr from, size_t from_pitch, size_t width,    \
                      size_t height, int kind, hipStream_t stream))                                          \
    X(MemsetD8Async, (CUdeviceptr to, uint8_t value, size_t count, hipStream_t stream))                      \
    X(MemsetD16Async, (CUdeviceptr to, uint16_t value, size_t count, hipStream_t stream))                    \
    X(MemsetD32Async, (CUdeviceptr to, uint32_t value, size_t count, hipStream_t stream))                    \
    X(StreamCreateWithPriority, (hipStream_t * stream, unsigned flags, int priority))                        \
    X(StreamDestroy, (hipStream_t stream))                                                                   \
    X(StreamQuery, (hipStream_t stream))                                                                     \
    X(StreamSynchronize, (hipStream_t stream))                                                               \
    X(StreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned flags))                               \
    X(EventCreateWithFlags, (hipEvent_t * event, unsigned flags))                                            \
    X(EventDestroy, (hipEvent_t event))                                                                      \
    X(EventRecord, (hipEvent_t event, hipStream_t stream))                                                   \
    X(EventQuery, (hipEvent_t event))                                                                        \
    X(EventSynchronize, (hipEvent_t event))                                                                  \
    X(EventElapsedTime, (float *milliseconds, hipEvent_t start, hipEvent_t end))

#define HIP_OPTIONAL_FUNCTIONS(X)                                                                            \
    X(GetDeviceProperties, (void *properties, int device))                                                   \
    X(GetDevicePropertiesR0600, (void *properties, int device))                                              \
    X(SetDeviceFlags, (unsigned flags))                                                                      \
    X(MallocManaged, (void **pointer, size_t size, unsigned flags))                                          \
    X(MemPrefetchAsync, (CUdeviceptr address, size_t size, int device, hipStream_t stream))                  \
    X(MemAdvise, (CUdeviceptr address, size_t size, int advice, int device))                                 \
    X(GraphCreate, (struct hip_graph * *graph, unsigned flags))                                              \
    X(GraphDestroy, (struct hip_graph * graph))                                                              \
    X(GraphAddKernelNode,                                                                                    \
      (struct hip_node * *node, struct hip_graph * graph, struct hip_node * *dependencies, size_t count,     \
       const struct hip_kernel_node *launch))                                                                \
    X(GraphInstantiateWithFlags,                                                                             \
      (struct hip_executable * *executable, struct hip_graph * graph, uint64_t flags))                       \
    X(GraphLaunch, (struct hip_executable * executable, hipStream_t stream))                                 \
    X(GraphExecDestroy, (struct hip_executable * executable))                                                \
    X(DeviceCanAccessPeer, (int *can, int device, int peer))                                                 \
    X(DeviceEnablePeerAccess, (int peer, unsigned flags))                                                    \
    X(ModuleOccupancyMaxActiveBlocksPerMultiprocessor,                                                       \
      (int *blocks, hipFunction_t function, int threads, size_t lds_bytes))                                  \
    X(LaunchHostFunc, (hipStream_t stream, CUhostFn function, void *data))                                   \
    X(StreamWaitValue64, (hipStream_t stream, void *word, uint64_t value, unsigned flags, uint64_t mask))    \
    X(StreamWriteValue32, (hipStream_t stream, void *word, uint32_t value, unsigned flags))                  \
    X(HostRegister, (void *pointer, size_t size, unsigned flags))                                            \
    X(HostUnregister, (void *pointer))                                                                       \
    X(HostGetDevicePointer, (CUdeviceptr * address, void *pointer, unsigned flags))                          \
    X(Memset2DAsync, (CUdeviceptr to, size_t pitch, int value, size_t width, size_t height, hipStream_t))    \
    X(MemGetAddressRange, (CUdeviceptr * base, size_t *size, CUdeviceptr address))                           \
    X(IpcGetMemHandle, (CUipcMemHandle * handle, CUdeviceptr address))                                       \
    X(IpcOpenMemHandle, (CUdeviceptr * address, CUipcMemHandle handle, unsigned flags))                      \
    X(IpcCloseMemHandle, (CUdeviceptr address))                                                              \
    X(MemAddressReserve, (CUdeviceptr * address, size_t size, size_t alignment, CUdeviceptr hint, uint64_t)) \
    X(MemAddressFree, (CUdeviceptr address, size_t size))                                                    \
    X(MemCreate, (void **memory, size_t size, const struct hip_memory_properties *properties, uint64_t))     \
    X(MemRelease, (void *memory))                                                                            \
    X(MemMap, (CUdeviceptr address, size_t size, size_t offset, void *memory, uint64_t flags))               \
    X(MemUnmap, (CUdeviceptr address, size_t size))                                                          \
    X(MemSetAccess, (CUdeviceptr address, size_t size, const struct hip_access *access, size_t count))

struct hip_memory_properties {
    int type, handle_type, location_type, device;
    uint64_t unused[2];
};

struct hip_graph;
struct hip_node;
struct hip_executable;

struct hip_kernel_node {
    unsigned block[3];
    void **extra;
    hipFunction_t function;
    unsigned grid[3];
    void **parameters;
    unsigned lds_bytes;
};

struct hip_access {
    int location_type, device, flags;
};

// An optional function that the installed HIP lacks is NULL.
extern HIDDEN struct hip_functions {
#define X(name, parameters) int(*name) parameters;
    HIP_REQUIRED_FUNCTIONS(X)
    HIP_OPTIONAL_FUNCTIONS(X)
#undef X
} hip;

extern bool hip_is_software;
// From ROCm 7 on, a graph keeps its packets ready.
extern bool hip_has_fast_graphs;

// Opens the HIP that REDWARP_GPU selects and fills the table, or says why not.
CUresult hip_load(void);
// Keeps the runtime under HIP from being shut down as the process ends.
void hip_outlast_exit(void);
// The processor's name, such as gfx1100.
CUresult hip_target(int device, char *target, size_t size);
CUresult error_of_hip(int error);
// Whether a kernel went wrong, and not the call that says so.
bool is_fault(CUresult error);

// Calls HIP and gives CUDA's error code. A call that can block goes through context/activity.h instead.
#define HIP(name, ...) (hip.name ? error_of_hip(hip.name(__VA_ARGS__)) : hip_lacks("hip" #name))

CUresult hip_lacks(const char *function);
