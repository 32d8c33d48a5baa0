// The places that CUDA's descriptions of memory name, and who may reach them.
#pragma once

#include "../device/device.h"

CUresult location_device(const CUmemLocation *location, struct device **device);
// Opens the memory of `owner` to the device that `access` names.
CUresult grant_access(struct device *owner, const CUmemAccessDesc *access);
