// Device addresses that stay while the memory behind them comes and goes.
#pragma once

#include "../device/device.h"

struct backing {
    CUdeviceptr base;
    size_t size;   // Zero if these are not such addresses.
    void *memory;  // HIP's handle, while there is any.
    bool is_leaving;
};

// Whether the size is worth whole pages, on a device that can map them.
bool backing_suits(const struct device *device, size_t size);
CUresult backing_reserve(struct backing *backing, size_t size);
CUresult backing_map(struct backing *backing, struct device *device);
// These two give up the lock. No work may still use the memory.
CUresult backing_unmap(struct backing *backing);
CUresult backing_free(struct backing *backing);

// HIP's own two requests, which mappings of the program's make too.
CUresult pages_create(const struct device *device, size_t size, void **memory);
CUresult pages_set_access(const struct device *device, CUdeviceptr base, size_t size, int flags);
