// Finds the GPUs, and puts those that the program may see in CUDA's order.
#pragma once

#include "device.h"

CUresult devices_discover(void);
// NULL if no visible device is there.
struct device *device_on_bus(int domain, int bus, int slot);
