// The memory that the HIP front hands out.
#pragma once

#include "hip.h"
#include "wave/address_map.h"

#define MAX_BYTES (1ull << 46)

enum allocation_kind { DEVICE_MEMORY, PINNED_MEMORY, REGISTERED_MEMORY, RUNTIME_MEMORY };

struct allocation {
    enum allocation_kind kind;
    struct device *device;
    u64 address, size;
    u8 *bytes;
    void *block;                                    // to be freed
    void (*release)(struct allocation *allocation); // for memory in a file, which ipc.c shares
    int descriptor;
    bool is_managed;
    int preferred, prefetched; // places, counted from the one that means none
    struct address_range *range;
    struct allocation *next, **link;
};

// Finds an address that the host cannot touch, at that offset in its page.
bool give_address(struct allocation *allocation, u64 offset_in_page);

// Keeps a copy of the draft, and lets the GPU reach its bytes.
struct allocation *publish_allocation(struct allocation draft);

// Memory that only the GPU can read at its address: the host has `bytes`. Null when there is no room.
struct allocation *allocate_on_device(struct device *device, enum allocation_kind kind, u64 size);
void free_allocation(struct allocation *allocation);
void free_device_memory(struct device *device);

// Takes `size` bytes from what the device has left.
bool charge_device(struct device *device, u64 size);

// By the GPU's address, and by the host's. Null when there is none.
struct allocation *allocation_at(const void *pointer);
struct allocation *registration_at(const void *pointer);
bool is_registered(const void *pointer, u64 size);
