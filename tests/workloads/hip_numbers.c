// Compiles only if each number that the driver passes to HIP, or takes from it,
// is what HIP's header says.
#include <hip/hip_runtime_api.h>
#include <stddef.h>

#include "driver/backend/hip.h"

#define SAME_NUMBER(ours, theirs)                                              \
  _Static_assert((long)(ours) == (long)(theirs), #ours " is not " #theirs)

SAME_NUMBER(HIP_CLOCK_KHZ, hipDeviceAttributeClockRate);
SAME_NUMBER(HIP_STEADY_CLOCK_KHZ, hipDeviceAttributeWallClockRate);
SAME_NUMBER(HIP_HOST_ATOMICS, hipDeviceAttributeHostNativeAtomicSupported);
SAME_NUMBER(HIP_INTEGRATED, hipDeviceAttributeIntegrated);
SAME_NUMBER(HIP_MANAGED_MEMORY, hipDeviceAttributeManagedMemory);
SAME_NUMBER(HIP_L2_BYTES, hipDeviceAttributeL2CacheSize);
SAME_NUMBER(HIP_THREADS_PER_MULTIPROCESSOR,
            hipDeviceAttributeMaxThreadsPerMultiProcessor);
SAME_NUMBER(HIP_BUS_WIDTH, hipDeviceAttributeMemoryBusWidth);
SAME_NUMBER(HIP_MEMORY_CLOCK_KHZ, hipDeviceAttributeMemoryClockRate);
SAME_NUMBER(HIP_MULTIPROCESSORS, hipDeviceAttributeMultiprocessorCount);
SAME_NUMBER(HIP_PCI_BUS, hipDeviceAttributePciBusId);
SAME_NUMBER(HIP_PCI_DEVICE, hipDeviceAttributePciDeviceId);
SAME_NUMBER(HIP_PCI_DOMAIN, hipDeviceAttributePciDomainID);
SAME_NUMBER(HIP_LDS_BYTES, hipDeviceAttributeMaxSharedMemoryPerBlock);
SAME_NUMBER(HIP_COPY_BY_ADDRESS, hipMemcpyDefault);
SAME_NUMBER(HIP_HOST_PORTABLE, hipHostMallocPortable);
SAME_NUMBER(HIP_HOST_PORTABLE, hipHostRegisterPortable);
SAME_NUMBER(HIP_HOST_MAPPED, hipHostMallocMapped);
SAME_NUMBER(HIP_HOST_MAPPED, hipHostRegisterMapped);
SAME_NUMBER(HIP_HOST_COHERENT, hipHostMallocCoherent);
SAME_NUMBER(HIP_HOST_NOT_COHERENT, hipHostMallocNonCoherent);

// These go through unchanged.
SAME_NUMBER(CU_STREAM_NON_BLOCKING, hipStreamNonBlocking);
SAME_NUMBER(/* CU_EVENT_BLOCKING_SYNC */ 1, hipEventBlockingSync);
SAME_NUMBER(/* CU_CTX_SCHED_BLOCKING_SYNC */ 4, hipDeviceScheduleBlockingSync);
SAME_NUMBER(CU_CTX_SCHED_MASK, hipDeviceScheduleMask);
SAME_NUMBER(CU_MEM_ATTACH_GLOBAL, hipMemAttachGlobal);
SAME_NUMBER(CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
            hipMemAdviseSetPreferredLocation);
SAME_NUMBER(CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
            hipMemAdviseUnsetPreferredLocation);
SAME_NUMBER(CU_EVENT_DISABLE_TIMING, hipEventDisableTiming);
SAME_NUMBER(HIP_VERSION_MAJOR < 6 ? 0 : CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS,
            hipIpcMemLazyEnablePeerAccess);
SAME_NUMBER(sizeof(CUipcMemHandle), sizeof(hipIpcMemHandle_t));
SAME_NUMBER(CUDA_ERROR_INVALID_VALUE, hipErrorInvalidValue);
SAME_NUMBER(CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory);
SAME_NUMBER(CUDA_ERROR_DEINITIALIZED, hipErrorDeinitialized);
SAME_NUMBER(CUDA_ERROR_NO_DEVICE, hipErrorNoDevice);
SAME_NUMBER(CUDA_ERROR_NO_BINARY_FOR_GPU, hipErrorNoBinaryForGpu);
SAME_NUMBER(CUDA_ERROR_INVALID_HANDLE, hipErrorInvalidHandle);
SAME_NUMBER(CUDA_ERROR_NOT_READY, hipErrorNotReady);
SAME_NUMBER(CUDA_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress);
SAME_NUMBER(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED,
            hipErrorPeerAccessAlreadyEnabled);
SAME_NUMBER(CUDA_ERROR_LAUNCH_FAILED, hipErrorLaunchFailure);
SAME_NUMBER(CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported);

SAME_NUMBER(HIP_VERSION_MAJOR < 6 ? HIP_TARGET_OFFSET_IN_5
                                  : HIP_TARGET_OFFSET_IN_6,
            offsetof(hipDeviceProp_t, gcnArchName));
_Static_assert(sizeof(hipDeviceProp_t) <= HIP_PROPERTIES_BYTES,
               "the properties do not fit");

SAME_NUMBER(HIP_VIRTUAL_MEMORY,
            hipDeviceAttributeVirtualMemoryManagementSupported);
SAME_NUMBER(CU_MEM_ALLOCATION_TYPE_PINNED, hipMemAllocationTypePinned);
SAME_NUMBER(CU_MEM_LOCATION_TYPE_DEVICE, hipMemLocationTypeDevice);
SAME_NUMBER(CU_MEM_ACCESS_FLAGS_PROT_READWRITE, hipMemAccessFlagsProtReadWrite);
SAME_NUMBER(sizeof(struct hip_memory_properties), sizeof(hipMemAllocationProp));
SAME_NUMBER(offsetof(struct hip_memory_properties, type),
            offsetof(hipMemAllocationProp, type));
SAME_NUMBER(offsetof(struct hip_memory_properties, device),
            offsetof(hipMemAllocationProp, location.id));
SAME_NUMBER(sizeof(struct hip_kernel_node), sizeof(hipKernelNodeParams));
SAME_NUMBER(offsetof(struct hip_kernel_node, function),
            offsetof(hipKernelNodeParams, func));
SAME_NUMBER(offsetof(struct hip_kernel_node, grid),
            offsetof(hipKernelNodeParams, gridDim));
SAME_NUMBER(offsetof(struct hip_kernel_node, parameters),
            offsetof(hipKernelNodeParams, kernelParams));
SAME_NUMBER(sizeof(struct hip_access), sizeof(hipMemAccessDesc));
SAME_NUMBER(offsetof(struct hip_access, flags),
            offsetof(hipMemAccessDesc, flags));

#if HIP_VERSION_MAJOR < 6
int hipGetDevicePropertiesR0600(void *properties,
                                int device); // The driver asks for it in vain.
#endif

// Each function appears in the compiler's output twice: as the driver declares
// it, and as HIP does.
#define DECLARE(name, parameters) int ours##name parameters;
HIP_REQUIRED_FUNCTIONS(DECLARE)
HIP_OPTIONAL_FUNCTIONS(DECLARE)
#define USE(name, parameters) ours##name,
#define USE_THEIRS(name, parameters) hip##name,
void *functions[] = {HIP_REQUIRED_FUNCTIONS(USE) HIP_REQUIRED_FUNCTIONS(
    USE_THEIRS) HIP_OPTIONAL_FUNCTIONS(USE) HIP_OPTIONAL_FUNCTIONS(USE_THEIRS)};
