// Virtual memory management: address ranges and physical memory, allocated apart and mapped together.
#pragma once

#include "memory.h"

struct address_range {
    CUdeviceptr base;
    size_t size;
};

struct address_range reservation_of(const struct allocation *mapping);
