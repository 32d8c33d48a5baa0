// The memory that the HIP front hands out.
#pragma once

#include "hip.h"
#include "wave/address_map.h"

enum allocation_kind { DEVICE_MEMORY, PINNED_MEMORY, REGISTERED_MEMORY, RUNTIME_MEMORY };

struct allocation {
    enum allocation_kind kind;
    struct device *device;
    u64 address, size;
    u8 *bytes;
    void *block;  // to be freed
    void (*release)(struct allocation *allocation);  // for memory in a file, which ipc.c shares
    int descriptor;
    struct address_range *range;
    struct allocation *next, **link;
};

// Memory that only the GPU can read at its address: the host has `bytes`. Null when there is no room.
struct allocation *allocate_on_device(struct device *device, enum allocation_kind kind, u64 size);
void free_allocation(struct allocation *allocation);
void free_device_memory(struct device *device);

// Takes `size` bytes from what the device has left.
bool charge_device(struct device *device, u64 size);

bool is_registered(const void *pointer, u64 size);
