// What a context provides to its kernels: the status record, the message buffer and the heap.
#pragma once

#include "context.h"

CUresult device_runtime_provide(struct context *context, uint32_t needs);
CUresult device_runtime_provide_host_map(struct context *context, const uint8_t *map);
CUresult device_runtime_provide_grid_workspace(struct context *context);
CUresult device_runtime_provide_pinned_ranges(struct context *context, size_t size);
void device_runtime_release(struct device_runtime *runtime);

void device_runtime_print_messages(struct device_runtime *runtime);
// The error for a kernel that has stopped itself, if one has. The second also tells the user why.
CUresult error_of_stop(const struct status_record *status);
CUresult device_runtime_explain_stop(struct device_runtime *runtime);
// Tells the user of a fault that ROCm has returned, which does not say whose it is.
void device_runtime_explain_fault(const struct device_runtime *runtime, CUresult error);
