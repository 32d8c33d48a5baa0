// Virtual memory management: address ranges and physical memory, allocated apart and mapped together.
#pragma once

#include "allocation.h"

struct address_range {
    CUdeviceptr base;
    size_t size;
};

struct reservation {
    LIST_ENTRY(reservation) in_process;
    struct address_range range;
    struct address_range from_hip;  // Larger, since HIP may ignore an alignment.
    struct address_range held;      // The rest of the range, if HIP gave only its start.
};

struct physical_memory {
    struct object object;
    void *hip;
    size_t size;
    CUmemAllocationProp properties;
    unsigned references;  // The program's, and one for each mapping.
    unsigned mappings;
};

struct mapping {
    struct physical_memory *memory;
    uint8_t access[MAX_DEVICES];
};

CUresult reservation_new(size_t size, size_t alignment, CUdeviceptr hint, CUdeviceptr *address);
// NULL unless the whole range lies in one.
struct reservation *reservation_holding(CUdeviceptr address, size_t size);
struct address_range reservation_of(const struct allocation *mapping);
CUresult reservation_free(struct reservation *reservation);

CUresult physical_memory_new(struct device *device, size_t size, const CUmemAllocationProp *properties,
                             uint64_t *handle);
// Gives up one reference.
CUresult physical_memory_release(struct physical_memory *memory);

CUresult mapping_new(const struct reservation *reservation, CUdeviceptr address, size_t size,
                     struct physical_memory *memory);
CUresult mapping_remove(struct allocation *allocation);
CUresult mapping_set_access(struct allocation *allocation, const struct device *device, int flags);
