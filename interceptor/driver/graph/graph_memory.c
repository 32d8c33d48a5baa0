#include "graph_memory.h"

#include "../memory/backing.h"
#include "../api/entry_points.h"
#include "../transfer/pool.h"

struct graph_memory {
    CUgraph home;  // The graph that it was made for, which alone may use it again.
    unsigned nodes;
    bool live;
    bool is_idle;  // No launch has named it since a trim began to wait.
    struct backing backing;
    struct allocation *allocation;
    LIST_ENTRY(graph_memory) in_process;
};

static struct usage usages[MAX_DEVICES];
static LIST_HEAD(, graph_memory) memories;

static struct graph_memory *memory_at(CUdeviceptr address) {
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

static CUresult free_if_unused(struct allocation *allocation) {
    struct graph_memory *memory = allocation->keeper;
    if (memory->nodes || memory->live)
        return CUDA_SUCCESS;
    CUdeviceptr base = allocation->base;
    struct backing backing = memory->backing;
    struct device *device = allocation->device;
    if (backing.memory || !backing.size)
        usages[device->ordinal].current -= allocation->size;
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
    LIST_FOREACH(memory, &memories, in_process) {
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
    LIST_FOREACH(memory, &memories, in_process)
        memory->is_idle = is_spare(memory, device);
    if (!first_idle(device))
        return false;
    is_trimming = true;
    wait_for(device);
    while ((memory = first_idle(device))) {
        usages[device->ordinal].current -= memory->allocation->size;
        memory->nodes++;  // The lock is given up.
        backing_unmap(&memory->backing);
        memory->nodes--;
        free_if_unused(memory->allocation);
    }
    is_trimming = false;
    driver_wake_all();
    return true;
}

static CUresult provide_pages(struct graph_memory *memory) {
    while (memory->backing.is_leaving)
        driver_wait();
    memory->is_idle = false;
    if (!memory->backing.size || memory->backing.memory)
        return CUDA_SUCCESS;
    TRY(backing_map(&memory->backing, memory->allocation->device));
    usage_add(&usages[memory->allocation->device->ordinal], memory->allocation->size);
    return CUDA_SUCCESS;
}

// On failure, `device` is the one that was short.
static CUresult provide_all(struct graph *graph, struct device **device) {
    FOR_EACH_NODE(node, graph) {
        if (node->operation.type == CU_GRAPH_NODE_TYPE_GRAPH)
            TRY(provide_all(node->operation.child, device));
        if (node->operation.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
            struct graph_memory *memory = memory_at(node->operation.memory.dptr);
            *device = memory->allocation->device;
            TRY(provide_pages(memory));
        }
    }
    return CUDA_SUCCESS;
}

CUresult graph_memory_prepare(struct graph *graph) {
    struct device *device;
    CUresult result = LIST_EMPTY(&memories) ? CUDA_SUCCESS : provide_all(graph, &device);
    if (result != CUDA_ERROR_OUT_OF_MEMORY)
        return result;
    graph_memory_trim(device);
    pools_release_spare(device);
    return provide_all(graph, &device);
}

CUresult graph_memory_free(struct allocation *allocation) {
    struct graph_memory *memory = allocation->keeper;
    REQUIRE(memory->live);
    memory->live = false;
    return free_if_unused(allocation);
}

bool graph_has_live_memory(struct graph *graph) {
    FOR_EACH_NODE(node, graph) {
        const struct operation *operation = &node->operation;
        if (operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && memory_at(operation->memory.dptr)->live)
            return true;
        if (operation->type == CU_GRAPH_NODE_TYPE_GRAPH && graph_has_live_memory(operation->child))
            return true;
    }
    return false;
}

static CUresult check_request(const CUDA_MEM_ALLOC_NODE_PARAMS *request, struct device **device) {
    REQUIRE(request->poolProps.allocType == CU_MEM_ALLOCATION_TYPE_PINNED && !request->poolProps.handleTypes);
    TRY(location_device(&request->poolProps.location, device));
    REQUIRE(request->bytesize && (request->accessDescs || !request->accessDescCount));
    for (size_t i = 0; i < request->accessDescCount; i++)
        TRY(grant_access(*device, &request->accessDescs[i]));
    return CUDA_SUCCESS;
}

static bool names_peers(const CUDA_MEM_ALLOC_NODE_PARAMS *request, const struct device *device) {
    for (size_t i = 0; i < request->accessDescCount; i++)
        if (request->accessDescs[i].location.id != device->ordinal)
            return true;
    return false;
}

static CUresult reserve(CUDA_MEM_ALLOC_NODE_PARAMS *request, size_t size, struct device *device,
                        CUgraph home) {
    TRY(device_select(device));
    SCOPED struct graph_memory *memory = calloc(1, sizeof *memory);
    REQUIRE_MEMORY(memory);
    memory->home = home;
    struct allocation description = {.size = size, .owner = OWNER_GRAPH, .keeper = memory, .device = device};
    // Other devices reach only what HIP has allocated whole.
    bool is_mapped = !names_peers(request, device) && backing_suits(device, size);
    if (is_mapped) {
        TRY(backing_reserve(&memory->backing, size));
        description.base = memory->backing.base;
    } else {
        TRY(device_allocate(device, &description.base, description.size));
    }
    CUresult result = allocation_add(description, &memory->allocation);
    if (result) {
        is_mapped ? backing_free(&memory->backing) : HIP_WAIT(Free, description.base);
        return result;
    }
    LIST_INSERT_HEAD(&memories, memory, in_process);
    memory = NULL;
    usage_add(&usages[device->ordinal], is_mapped ? 0 : size);
    request->dptr = description.base;
    return CUDA_SUCCESS;
}

// The size of what the node frees, if it is there to be used again on the device. Otherwise zero.
static size_t bytes_on_offer(const struct node *node, const struct device *device) {
    if (node->operation.type != CU_GRAPH_NODE_TYPE_MEM_FREE || node->has_passed_memory_on)
        return 0;
    const struct allocation *allocation = allocation_at(node->operation.memory.dptr);
    const struct graph_memory *memory = allocation->keeper;
    return allocation->device == device && memory->home == node->graph->object.handle ? allocation->size : 0;
}

// Among the node's ancestors, the one that frees the least that is enough and not far too much. Also the
// most that one frees in vain, because it is too little.
static CUresult find_freeing(struct node *node, const struct device *device, size_t size, struct node **best,
                             size_t *outgrown) {
    SCOPED struct node **unvisited = calloc(node->graph->node_count, sizeof *unvisited);
    REQUIRE_MEMORY(unvisited);
    FOR_EACH_NODE(each, node->graph)
        each->mark = false;
    size_t count = 0, least = SIZE_MAX;
    for (unvisited[count++] = node; count;) {
        struct node *ancestor = unvisited[--count];
        size_t offered = bytes_on_offer(ancestor, device);
        if (offered >= size && offered / 2 <= size && offered < least)
            least = offered, *best = ancestor;
        if (offered < size)
            *outgrown = MAX(*outgrown, offered);
        for (size_t i = 0; i < ancestor->dependency_count; i++) {
            struct node *from = ancestor->dependencies[i].from;
            if (!from->mark)
                (unvisited[count++] = from)->mark = true;
        }
    }
    return CUDA_SUCCESS;
}

CUresult graph_memory_place(struct node *node, const struct operation *operation) {
    struct operation placed = *operation;
    struct device *device;
    struct node *freeing = NULL;
    TRY(check_request(&placed.memory, &device));
    size_t size = placed.memory.bytesize, outgrown = 0;
    if (!names_peers(&placed.memory, device))
        TRY(find_freeing(node, device, size, &freeing, &outgrown));
    if (freeing) {
        placed.memory.dptr = freeing->operation.memory.dptr;
        freeing->has_passed_memory_on = node->graph->reuses_memory = true;
    } else {
        // Sizes that creep up would otherwise never fit what was freed.
        size_t roomy = outgrown + outgrown / 4;
        CUgraph home = node->graph->object.handle;
        if (roomy <= size || reserve(&placed.memory, roomy, device, home))
            TRY(reserve(&placed.memory, size, device, home));
    }
    return node_set_operation(node, &placed);
}

static CUresult keep_memory_node(struct operation *operation) {
    CUDA_MEM_ALLOC_NODE_PARAMS *request = &operation->memory;
    struct graph_memory *memory = memory_at(request->dptr);
    REQUIRE(memory);
    request->accessDescs =
        duplicate(request->accessDescs, request->accessDescCount * sizeof *request->accessDescs);
    REQUIRE_MEMORY(request->accessDescs);
    memory->nodes++;
    return CUDA_SUCCESS;
}

static void release_memory_node(struct operation *operation) {
    free((void *)operation->memory.accessDescs);
    memory_at(operation->memory.dptr)->nodes--;
    free_if_unused(allocation_at(operation->memory.dptr));
}

static CUresult run_memory_node(const struct operation *operation, struct stream *stream) {
    (void)stream;
    struct graph_memory *memory = memory_at(operation->memory.dptr);
    bool allocates = operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    REQUIRE(allocates || memory->live);
    TRY(provide_pages(memory));  // Another thread may have trimmed it.
    memory->live = allocates;
    return CUDA_SUCCESS;
}

const struct operation_kind allocate_kind = {"allocate", run_memory_node, keep_memory_node,
                                             release_memory_node};
const struct operation_kind free_kind = {"free", run_memory_node, keep_memory_node, release_memory_node};

CUresult api_cuDeviceGraphMemTrim(CUdevice ordinal) {
    struct device *device;
    TRY(device_find(ordinal, &device));
    graph_memory_trim(device);
    return CUDA_SUCCESS;
}

static bool is_watermark(int attribute) {
    return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

CUresult api_cuDeviceGetGraphMemAttribute(CUdevice ordinal, int attribute, void *value) {
    struct device *device;
    TRY(device_find(ordinal, &device));
    REQUIRE(value && attribute >= 0 && attribute <= CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
    *(uint64_t *)value = is_watermark(attribute) ? usages[ordinal].high : usages[ordinal].current;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceSetGraphMemAttribute(CUdevice ordinal, int attribute, void *value) {
    struct device *device;
    TRY(device_find(ordinal, &device));
    REQUIRE(value && is_watermark(attribute) && *(uint64_t *)value == 0);
    usages[ordinal].high = usages[ordinal].current;
    return CUDA_SUCCESS;
}
