#include "peer.h"

struct peer {
    LIST_ENTRY(peer) in_context;
    uint64_t context_id;
};

bool device_can_access(const struct device *device, const struct device *peer) {
    int can = 0;
    return device != peer && hip.DeviceCanAccessPeer &&
           HIP(DeviceCanAccessPeer, &can, device->hip_ordinal, peer->hip_ordinal) == CUDA_SUCCESS && can;
}

// HIP's permission is per device and may serve several contexts and pools, so it is never withdrawn.
CUresult device_enable_peer(struct device *device, struct device *peer) {
    REQUIRE_OR(device_can_access(device, peer), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    TRY(device_select(device));
    CUresult result = HIP(DeviceEnablePeerAccess, peer->hip_ordinal, 0);
    return result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ? CUDA_SUCCESS : result;
}

static struct peer *find_peer(struct context *context, const struct context *other) {
    struct peer *peer;
    LIST_FOREACH(peer, &context->peers, in_context) {
        if (peer->context_id == other->id)
            break;
    }
    return peer;
}

CUresult context_enable_peer(struct context *context, const struct context *other) {
    REQUIRE_OR(!find_peer(context, other), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    TRY(device_enable_peer(context->device, other->device));
    struct peer *peer = malloc(sizeof *peer);
    REQUIRE_MEMORY(peer);
    peer->context_id = other->id;
    LIST_INSERT_HEAD(&context->peers, peer, in_context);
    return CUDA_SUCCESS;
}

CUresult context_disable_peer(struct context *context, const struct context *other) {
    SCOPED struct peer *peer = find_peer(context, other);
    REQUIRE_OR(peer, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    LIST_REMOVE(peer, in_context);
    return CUDA_SUCCESS;
}

void context_forget_peers(struct context *context) {
    while (!LIST_EMPTY(&context->peers)) {
        SCOPED struct peer *peer = LIST_FIRST(&context->peers);
        LIST_REMOVE(peer, in_context);
    }
}
