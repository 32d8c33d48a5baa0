// Without PCIe atomics, a card drops an atomic on pinned or registered memory. Kernels then check the address
// of each against this table, and stop with an error.
#pragma once

#include "../context/context.h"

CUresult pinned_ranges_add(CUdeviceptr base, size_t size);
void pinned_ranges_remove(CUdeviceptr base);
bool pinned_ranges_exist(void);
// Brings the context's copy of the table up to date.
CUresult pinned_ranges_upload(struct context *context);
