#include "allocation.h"

#include <stdlib.h>
#include <sys/mman.h>

#define RANGE_BYTES (1ull << 30)
#define GUARD_BYTES (64 << 10)
#define ALIGNMENT 256
#define MAX_GARBAGE_BYTES (1 << 20)

// Addresses that the host cannot touch. They are never used twice, so a stale pointer faults.
struct address_range {
    u64 start, size, used;
    unsigned users;
};

static struct address_range *open_range;
static struct allocation *allocations, *registrations;

static void leave_range(struct address_range *range) {
    if (range && --range->users == 0) {
        munmap((void *)range->start, range->size);
        free(range);
    }
}

bool give_address(struct allocation *allocation, u64 offset_in_page) {
    u64 needed = GUARD_BYTES + round_up(offset_in_page + allocation->size, PAGE_BYTES);
    if (!open_range || open_range->size - open_range->used < needed + GUARD_BYTES) {
        u64 size = MAX(RANGE_BYTES, needed + GUARD_BYTES);
        void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start == MAP_FAILED)
            return false;
        leave_range(open_range);
        open_range = allocate(sizeof *open_range);
        *open_range = (struct address_range){(u64)start, size, .users = 1};
    }
    allocation->range = open_range;
    allocation->address = open_range->start + open_range->used + GUARD_BYTES + offset_in_page;
    open_range->used += needed;
    open_range->users++;
    return true;
}

struct allocation *publish_allocation(struct allocation draft) {
    struct allocation *allocation = allocate(sizeof draft);
    struct allocation **list = draft.kind == REGISTERED_MEMORY ? &registrations : &allocations;
    *allocation = draft;
    allocation->link = list;
    allocation->next = *list;
    if (*list)
        (*list)->link = &allocation->next;
    *list = allocation;
    // LLVM may widen a load up to its alignment, and programs count on the padding of CUDA's allocations.
    u64 readable_end = round_up(draft.address + draft.size, settings.strict ? 64 : ALIGNMENT);
    map_region((struct region){
        .start = draft.address,
        .size = draft.size,
        .readable_size = readable_end - draft.address,
        .bytes = draft.bytes,
        .across_pcie = draft.kind == PINNED_MEMORY || draft.kind == REGISTERED_MEMORY,
        .owner = allocation,
    });
    return allocation;
}

bool charge_device(struct device *device, u64 size) {
    if (size > MAX_BYTES || round_up(size, PAGE_BYTES) > (settings.memory << 20) - device->bytes_used)
        return false;
    device->bytes_used += round_up(size, PAGE_BYTES);
    return true;
}

struct allocation *allocate_on_device(struct device *device, enum allocation_kind kind, u64 size) {
    if (kind == DEVICE_MEMORY && !charge_device(device, size))
        return NULL;
    struct allocation draft = {kind, device, .size = size, .block = calloc(size + 2 * ALIGNMENT, 1)};
    if (!draft.block || !give_address(&draft, 0)) {
        free(draft.block);
        device->bytes_used -= kind == DEVICE_MEMORY ? round_up(size, PAGE_BYTES) : 0;
        return NULL;
    }
    draft.bytes = (u8 *)round_up((u64)draft.block, ALIGNMENT);
    if (settings.strict && kind == DEVICE_MEMORY)
        fill_with_garbage(draft.bytes, MIN(size, MAX_GARBAGE_BYTES));
    return publish_allocation(draft);
}

void free_allocation(struct allocation *allocation) {
    unmap_region(allocation->address);
    *allocation->link = allocation->next;
    if (allocation->next)
        allocation->next->link = allocation->link;
    if (allocation->kind == DEVICE_MEMORY)
        allocation->device->bytes_used -= round_up(allocation->size, PAGE_BYTES);
    if (allocation->kind == PINNED_MEMORY)
        munmap(allocation->bytes, allocation->size + PAGE_BYTES);
    if (allocation->release)
        allocation->release(allocation);
    leave_range(allocation->range);
    free(allocation->block);
    free(allocation);
}

void free_device_memory(struct device *device) {
    for (struct allocation *allocation = allocations, *next; allocation; allocation = next) {
        next = allocation->next;
        if (allocation->device == device && allocation->kind != RUNTIME_MEMORY)
            free_allocation(allocation);
    }
}

struct allocation *allocation_at(const void *pointer) {
    struct region region;
    return find_region((u64)pointer, &region) ? region.owner : NULL;
}

struct allocation *registration_at(const void *pointer) {
    struct allocation *registration = registrations;
    while (registration && (u64)pointer - (u64)registration->bytes >= registration->size)
        registration = registration->next;
    return registration;
}

bool is_registered(const void *pointer, u64 size) {
    struct allocation *registration = registration_at(pointer);
    return registration && size <= registration->size - ((const u8 *)pointer - registration->bytes);
}
