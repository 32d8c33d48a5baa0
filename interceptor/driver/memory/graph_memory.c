#include "graph_memory.h"

#include "../context/activity.h"
#include "../core/thread.h"

struct graph_memory_list graph_memories;
struct usage graph_memory_usages[MAX_DEVICES];

struct graph_memory *graph_memory_at(CUdeviceptr address) {
    const struct allocation *allocation = allocation_at(address);
    return allocation && allocation->owner == OWNER_GRAPH && allocation->base == address ? allocation->keeper
                                                                                         : NULL;
}

// Leaves the thread on the device that it was on.
static void wait_for(struct device *device) {
    const struct device *before = this_thread.selected_device;
    if (device_select(device) == CUDA_SUCCESS)
        HIP_WAIT(DeviceSynchronize);
    if (before)
        device_select(before);
}

CUresult graph_memory_free_if_unused(struct allocation *allocation) {
    struct graph_memory *memory = allocation->keeper;
    if (memory->nodes || memory->live)
        return CUDA_SUCCESS;
    CUdeviceptr base = allocation->base;
    struct backing backing = memory->backing;
    struct device *device = allocation->device;
    if (backing.memory || !backing.size)
        graph_memory_usages[device->ordinal].current -= allocation->size;
    allocation_remove(allocation);
    LIST_REMOVE(memory, in_process);
    free(memory);
    if (!backing.size)
        return HIP_WAIT(Free, base);  // HIP waits for the work in flight.
    if (backing.memory)
        wait_for(device);
    return backing_free(&backing);
}

static bool is_spare(const struct graph_memory *memory, const struct device *device) {
    return memory->allocation->device == device && memory->backing.memory && !memory->backing.is_leaving &&
           !memory->live;
}

static struct graph_memory *first_idle(const struct device *device) {
    struct graph_memory *memory;
    LIST_FOREACH(memory, &graph_memories, in_process) {
        if (memory->is_idle && is_spare(memory, device))
            break;
    }
    return memory;
}

bool graph_memory_trim(struct device *device) {
    static bool is_trimming;  // One at a time, or each would take the other's marks for its own.
    while (is_trimming)
        driver_wait();
    struct graph_memory *memory;
    LIST_FOREACH(memory, &graph_memories, in_process)
        memory->is_idle = is_spare(memory, device);
    if (!first_idle(device))
        return false;
    is_trimming = true;
    wait_for(device);
    while ((memory = first_idle(device))) {
        graph_memory_usages[device->ordinal].current -= memory->allocation->size;
        memory->nodes++;  // The lock is given up.
        backing_unmap(&memory->backing);
        memory->nodes--;
        graph_memory_free_if_unused(memory->allocation);
    }
    is_trimming = false;
    driver_wake_all();
    return true;
}

CUresult graph_memory_provide_pages(struct graph_memory *memory) {
    while (memory->backing.is_leaving)
        driver_wait();
    memory->is_idle = false;
    if (!memory->backing.size || memory->backing.memory)
        return CUDA_SUCCESS;
    TRY(backing_map(&memory->backing, memory->allocation->device));
    usage_add(&graph_memory_usages[memory->allocation->device->ordinal], memory->allocation->size);
    return CUDA_SUCCESS;
}

CUresult graph_memory_free(struct allocation *allocation) {
    struct graph_memory *memory = allocation->keeper;
    REQUIRE(memory->live);
    memory->live = false;
    return graph_memory_free_if_unused(allocation);
}
