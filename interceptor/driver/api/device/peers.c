// Asking for access to another context's memory, and whether it can be had.
#include "../../context/context_use.h"
#include "../../context/peer.h"
#include "../entry_points.h"

static CUresult find_pair(CUcontext handle, struct context **context, struct context **other) {
    TRY(context_current(context));
    REQUIRE_OR(handle, CUDA_ERROR_INVALID_CONTEXT);
    return context_find(handle, other);
}

CUresult api_cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
    REQUIRE(flags == 0);
    struct context *context, *other;
    TRY(find_pair(handle, &context, &other));
    return context_enable_peer(context, other);
}

CUresult api_cuCtxDisablePeerAccess(CUcontext handle) {
    struct context *context, *other;
    TRY(find_pair(handle, &context, &other));
    return context_disable_peer(context, other);
}

CUresult api_cuDeviceCanAccessPeer(int *can, CUdevice ordinal, CUdevice peer_ordinal) {
    REQUIRE(can);
    struct device *device, *peer;
    TRY(device_find(ordinal, &device));
    TRY(device_find(peer_ordinal, &peer));
    *can = device_can_access(device, peer);
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetP2PAttribute(int *value, int attribute, CUdevice from, CUdevice to) {
    REQUIRE(attribute >= CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK &&
            attribute <= CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED);
    REQUIRE_OR(from != to, CUDA_ERROR_INVALID_DEVICE);
    TRY(api_cuDeviceCanAccessPeer(value, from, to));
    if (attribute != CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED)
        *value = 0;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetP2PAtomicCapabilities(unsigned *capabilities, const int *operations, unsigned count,
                                              CUdevice from, CUdevice to) {
    int reachable;
    TRY(api_cuDeviceGetP2PAttribute(&reachable, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, from, to));
    return api_cuDeviceGetHostAtomicCapabilities(capabilities, operations, count, from);
}
