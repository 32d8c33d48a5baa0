// Getting device, pinned, registered and managed memory from HIP.
#pragma once

#include "allocation.h"

// Allocates on the selected device, taking back what pools and graphs have spare if memory is short.
CUresult device_allocate(struct device *device, CUdeviceptr *address, size_t size);

// These give the program memory that the context owns.
CUresult memory_allocate_on_device(struct context *context, CUdeviceptr *address, size_t size);
CUresult memory_allocate_on_host(struct context *context, void **pointer, struct allocation description);
CUresult memory_register(struct context *context, void *pointer, size_t size, unsigned flags);
