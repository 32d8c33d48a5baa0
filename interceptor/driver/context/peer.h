// Access from one context to another's memory.
#pragma once

#include "context.h"

bool device_can_access(const struct device *device, const struct device *peer);
// Lets `device` reach the memory of `peer`.
CUresult device_enable_peer(struct device *device, struct device *peer);

CUresult context_enable_peer(struct context *context, const struct context *other);
CUresult context_disable_peer(struct context *context, const struct context *other);
void context_forget_peers(struct context *context);
