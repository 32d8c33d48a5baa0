// Access from one context to another's memory.
#include "context.h"
#include "../api/entry_points.h"

struct peer {
    LIST_ENTRY(peer) in_context;
    uint64_t context_id;
};

static bool can_access(const struct device *device, const struct device *peer) {
    int can = 0;
    return device != peer && hip.DeviceCanAccessPeer &&
           HIP(DeviceCanAccessPeer, &can, device->hip_ordinal, peer->hip_ordinal) == CUDA_SUCCESS && can;
}

// HIP's permission is per device and may serve several contexts and pools, so it is never withdrawn.
CUresult device_enable_peer(struct device *device, struct device *peer) {
    REQUIRE_OR(can_access(device, peer), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    TRY(device_select(device));
    CUresult result = HIP(DeviceEnablePeerAccess, peer->hip_ordinal, 0);
    return result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ? CUDA_SUCCESS : result;
}

void context_forget_peers(struct context *context) {
    while (!LIST_EMPTY(&context->peers)) {
        SCOPED struct peer *peer = LIST_FIRST(&context->peers);
        LIST_REMOVE(peer, in_context);
    }
}

static struct peer *find_peer(struct context *context, const struct context *other) {
    struct peer *peer;
    LIST_FOREACH(peer, &context->peers, in_context) {
        if (peer->context_id == other->id)
            break;
    }
    return peer;
}

static CUresult find_pair(CUcontext handle, struct context **context, struct context **other) {
    TRY(context_current(context));
    REQUIRE_OR(handle, CUDA_ERROR_INVALID_CONTEXT);
    return context_find(handle, other);
}

CUresult api_cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
    REQUIRE(flags == 0);
    struct context *context, *other;
    TRY(find_pair(handle, &context, &other));
    REQUIRE_OR(!find_peer(context, other), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    TRY(device_enable_peer(context->device, other->device));
    struct peer *peer = malloc(sizeof *peer);
    REQUIRE_MEMORY(peer);
    peer->context_id = other->id;
    LIST_INSERT_HEAD(&context->peers, peer, in_context);
    return CUDA_SUCCESS;
}

CUresult api_cuCtxDisablePeerAccess(CUcontext handle) {
    struct context *context, *other;
    TRY(find_pair(handle, &context, &other));
    SCOPED struct peer *peer = find_peer(context, other);
    REQUIRE_OR(peer, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    LIST_REMOVE(peer, in_context);
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceCanAccessPeer(int *can, CUdevice ordinal, CUdevice peer_ordinal) {
    REQUIRE(can);
    struct device *device, *peer;
    TRY(device_find(ordinal, &device));
    TRY(device_find(peer_ordinal, &peer));
    *can = can_access(device, peer);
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
