#include "allocation.h"

#include <errno.h>
#include <search.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../context/activity.h"
#include "../context/host_map.h"
#include "../core/generation.h"
#include "pinned_ranges.h"

size_t host_allocation_count, migrating_allocation_count;
static void *tree;

// Ranges that overlap count as equal.
static int compare_ranges(const void *left, const void *right) {
    const struct allocation *a = left, *b = right;
    if (a->base < b->base)
        return b->base - a->base >= a->size ? -1 : 0;
    return a->base - b->base >= b->size ? 1 : 0;
}

struct allocation *allocation_overlapping(CUdeviceptr address, size_t size) {
    struct allocation key = {.base = address, .size = size};
    struct allocation **found = tfind(&key, &tree, compare_ranges);
    return found ? *found : NULL;
}

struct allocation *allocation_at(CUdeviceptr address) {
    return allocation_overlapping(address, 1);
}

bool allocation_covers(CUdeviceptr address, size_t size) {
    for (const struct allocation *part = allocation_at(address); part;) {
        size_t available = part->base + part->size - address;
        if (size <= available)
            return true;
        address += available;
        size -= available;
        const struct allocation *next = allocation_at(address);
        part = next && part->owner == OWNER_MAPPING && next->owner == OWNER_MAPPING ? next : NULL;
    }
    return false;
}

size_t bytes_before_seam(CUdeviceptr address, size_t size) {
    const struct allocation *part = allocation_at(address);
    return part && part->owner == OWNER_MAPPING ? MIN(size, part->base + part->size - address) : size;
}

static bool is_window_on_host(const struct allocation *allocation) {
    return allocation->kind != MEMORY_DEVICE && allocation->base == allocation->device_base;
}

static bool is_pinned_range(const struct allocation *allocation) {
    return is_window_on_host(allocation) && allocation->kind != MEMORY_MANAGED &&
           !devices_have_host_atomics();
}

static CUresult tell_kernels_of(const struct allocation *allocation) {
    if (!is_window_on_host(allocation))
        return CUDA_SUCCESS;
    TRY(host_map_add(allocation->base, allocation->size));
    if (!is_pinned_range(allocation) || !pinned_ranges_add(allocation->base, allocation->size))
        return CUDA_SUCCESS;
    host_map_remove(allocation->base, allocation->size);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static void count_host_allocations(const struct allocation *allocation, int change) {
    if (allocation->kind == MEMORY_DEVICE)
        return;
    bool had_any = host_allocation_count;
    host_allocation_count += change;
    migrating_allocation_count += allocation->migrates ? change : 0;
    generations.plans += !had_any || !host_allocation_count || allocation->migrates;
}

CUresult allocation_add(struct allocation description, struct allocation **added) {
    static uint64_t last_id;
    description.id = ++last_id;
    if (!description.device_base)
        description.device_base = description.base;
    if (!description.host_base && description.kind != MEMORY_DEVICE)
        description.host_base = description.base;
    struct allocation *allocation = duplicate(&description, sizeof description);
    struct allocation **entry = allocation ? tsearch(allocation, &tree, compare_ranges) : NULL;
    if (!entry || *entry != allocation) {
        free(allocation);
        return entry ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_OUT_OF_MEMORY;
    }
    CUresult result = tell_kernels_of(allocation);
    if (result) {
        tdelete(allocation, &tree, compare_ranges);
        free(allocation);
        return result;
    }
    if (allocation->owner == OWNER_PROGRAM)
        LIST_INSERT_HEAD(&allocation->context->allocations, allocation, in_context);
    count_host_allocations(allocation, 1);
    SET_OPTIONAL(added, allocation);
    return CUDA_SUCCESS;
}

static void forget(struct allocation *allocation) {
    tdelete(allocation, &tree, compare_ranges);
    if (is_pinned_range(allocation))
        pinned_ranges_remove(allocation->base);
    if (allocation->owner == OWNER_PROGRAM)
        LIST_REMOVE(allocation, in_context);
    count_host_allocations(allocation, -1);
    free(allocation->advice);
    free(allocation);
}

void allocation_remove(struct allocation *allocation) {
    if (is_window_on_host(allocation))
        host_map_remove(allocation->base, allocation->size);
    forget(allocation);
}

CUresult memory_release(enum memory_kind kind, CUdeviceptr base) {
    switch (kind) {
    case MEMORY_DEVICE: return HIP_WAIT(Free, base);
    case MEMORY_REGISTERED: return HIP_WAIT(HostUnregister, (void *)base);
    default: return HIP_WAIT(HostFree, (void *)base);
    }
}

CUresult allocation_release(const struct allocation *description) {
    return description->migrates ? HIP_WAIT(Free, description->base)
                                 : memory_release(description->kind, description->base);
}

CUresult allocation_free(struct allocation *allocation) {
    struct allocation old = *allocation;
    if (old.device_base != old.base)
        forget(allocation_at(old.device_base));
    forget(allocation);
    CUresult result = allocation_release(&old);
    if (old.kind != MEMORY_DEVICE)  // Only now, since HIP has waited for the kernels of other devices too.
        host_map_remove(old.device_base, old.size);
    return result;
}

bool read_if_readable(void *to, const void *from, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)from, size};
    ssize_t done = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
    if (done >= 0 || errno == EFAULT)
        return done == (ssize_t)size;
    memcpy(to, from, size);  // A sandbox forbids the call, which leaves trust.
    return true;
}
