// How much memory a GPU has. An integrated one has a part of the host's: docs/hardware.md.
#pragma once

#include "device.h"

// Completes what HIP said about the device's kind and size.
void device_size_up(struct device *device);
// These two work on the selected device.
CUresult device_free_bytes(const struct device *device, size_t *bytes);
CUresult device_malloc(const struct device *device, CUdeviceptr *address, size_t size);
