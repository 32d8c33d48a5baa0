#include "graph_memory.h"

#include "entry_points.h"
#include "pool.h"

struct graph_memory {
    CUgraph home;  // The graph that it was made for, which alone may use it again.
    unsigned nodes;
    bool live;
};

static struct usage usages[MAX_DEVICES];

static struct graph_memory *memory_at(CUdeviceptr address) {
    const struct allocation *allocation = allocation_at(address);
    return allocation && allocation->owner == OWNER_GRAPH && allocation->base == address ? allocation->keeper
                                                                                         : NULL;
}

static CUresult free_if_unused(struct allocation *allocation) {
    struct graph_memory *memory = allocation->keeper;
    if (memory->nodes || memory->live)
        return CUDA_SUCCESS;
    CUdeviceptr base = allocation->base;
    usages[allocation->device->ordinal].current -= allocation->size;
    allocation_remove(allocation);
    free(memory);
    return HIP_WAIT(Free, base);  // HIP waits for the work in flight.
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

static CUresult reserve(CUdeviceptr *address, size_t size, struct device *device, CUgraph home) {
    TRY(device_select(device));
    SCOPED struct graph_memory *memory = calloc(1, sizeof *memory);
    REQUIRE_MEMORY(memory);
    memory->home = home;
    struct allocation description = {.size = size, .owner = OWNER_GRAPH, .keeper = memory, .device = device};
    TRY(device_allocate(device, &description.base, description.size));
    CUresult result = allocation_add(description, NULL);
    if (result) {
        HIP_WAIT(Free, description.base);
        return result;
    }
    memory = NULL;
    usage_add(&usages[device->ordinal], description.size);
    *address = description.base;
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
    TRY(find_freeing(node, device, size, &freeing, &outgrown));
    if (freeing) {
        placed.memory.dptr = freeing->operation.memory.dptr;
        freeing->has_passed_memory_on = node->graph->reuses_memory = true;
    } else {
        // Sizes that creep up would otherwise never fit what was freed.
        size_t roomy = outgrown + outgrown / 4;
        CUgraph home = node->graph->object.handle;
        if (roomy <= size || reserve(&placed.memory.dptr, roomy, device, home))
            TRY(reserve(&placed.memory.dptr, size, device, home));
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
    memory->live = allocates;
    return CUDA_SUCCESS;
}

const struct operation_kind allocate_kind = {"allocate", run_memory_node, keep_memory_node,
                                             release_memory_node};
const struct operation_kind free_kind = {"free", run_memory_node, keep_memory_node, release_memory_node};

// Nothing is held back for later use, so there is never anything to trim.
CUresult api_cuDeviceGraphMemTrim(CUdevice ordinal) {
    struct device *device;
    return device_find(ordinal, &device);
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
