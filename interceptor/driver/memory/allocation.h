// The table of all memory that the driver knows, by address. HIP takes any other pointer for the host's,
// and frees a block by any address inside it, so every pointer is checked here first.
#pragma once

#include "../context/context.h"

enum { GRANULARITY = 2 << 20 };  // Of virtual memory.

enum memory_kind { MEMORY_DEVICE, MEMORY_PINNED, MEMORY_REGISTERED, MEMORY_MANAGED };

// Who may free it.
enum memory_owner { OWNER_PROGRAM, OWNER_DRIVER, OWNER_POOL, OWNER_GRAPH, OWNER_MAPPING, OWNER_IMPORT };

struct allocation {
    CUdeviceptr base;
    size_t size;
    enum memory_kind kind;
    enum memory_owner owner;
    void *keeper;  // The owner's own record of it.
    struct device *device;
    struct context *context;  // Null for memory that outlives contexts.
    LIST_ENTRY(allocation) in_context;
    uint64_t id;
    unsigned flags;
    bool synchronous;  // CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
    // These differ from `base` only for registered memory, which then has an entry at each address.
    CUdeviceptr device_base, host_base;
    struct page_advice *advice;
    // For migration.c. `placed_after` is a count of synchronisations.
    bool migrates, stays;
    uint64_t placed_after;
    const struct device *placed_for, *preferred_device;
};

// While there is any, kernels run in the "host atomics" variant.
extern size_t host_allocation_count;
// While there is any, each launch looks at its parameters.
extern size_t migrating_allocation_count;

CUresult allocation_add(struct allocation description, struct allocation **added);
void allocation_remove(struct allocation *allocation);
// Removes an allocation of the program's and frees its memory.
CUresult allocation_free(struct allocation *allocation);

// These results are good only while the lock is held.
struct allocation *allocation_at(CUdeviceptr address);
struct allocation *allocation_overlapping(CUdeviceptr address, size_t size);
// Whether the range lies in one allocation, or in mappings that adjoin.
bool allocation_covers(CUdeviceptr address, size_t size);

// How much of the range comes before the end of a mapping, which HIP cannot copy or fill across.
size_t bytes_before_seam(CUdeviceptr address, size_t size);

static inline bool crosses_seam(CUdeviceptr address, size_t size) {
    return bytes_before_seam(address, size) < size;
}

// Give memory back to HIP.
CUresult allocation_release(const struct allocation *description);
CUresult memory_release(enum memory_kind kind, CUdeviceptr base);

// Copies from the program's memory, or gives false where reading it would crash.
bool read_if_readable(void *to, const void *from, size_t size);
