#include "memory_nodes.h"

#include "../context/activity.h"
#include "../memory/allocator.h"
#include "../memory/graph_memory.h"
#include "../memory/location.h"

// On failure, `device` is the one that was short.
static CUresult provide_all(struct graph *graph, struct device **device) {
    FOR_EACH_NODE(node, graph) {
        if (node->operation.kind->type == CU_GRAPH_NODE_TYPE_GRAPH)
            TRY(provide_all(node->operation.child, device));
        if (node->operation.kind->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
            struct graph_memory *memory = graph_memory_at(node->operation.memory.dptr);
            *device = memory->allocation->device;
            TRY(graph_memory_provide_pages(memory));
        }
    }
    return CUDA_SUCCESS;
}

CUresult graph_memory_prepare(struct graph *graph) {
    struct device *device;
    CUresult result = LIST_EMPTY(&graph_memories) ? CUDA_SUCCESS : provide_all(graph, &device);
    if (result != CUDA_ERROR_OUT_OF_MEMORY)
        return result;
    graph_memory_trim(device);
    pools_release_spare(device);
    return provide_all(graph, &device);
}

bool graph_has_live_memory(struct graph *graph) {
    FOR_EACH_NODE(node, graph) {
        const struct operation *operation = &node->operation;
        if (operation->kind->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
            graph_memory_at(operation->memory.dptr)->live)
            return true;
        if (operation->kind->type == CU_GRAPH_NODE_TYPE_GRAPH && graph_has_live_memory(operation->child))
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
    LIST_INSERT_HEAD(&graph_memories, memory, in_process);
    memory = NULL;
    usage_add(&graph_memory_usages[device->ordinal], is_mapped ? 0 : size);
    request->dptr = description.base;
    return CUDA_SUCCESS;
}

// The size of what the node frees, if it is there to be used again on the device. Otherwise zero.
static size_t bytes_on_offer(const struct node *node, const struct device *device) {
    if (node->operation.kind->type != CU_GRAPH_NODE_TYPE_MEM_FREE || node->has_passed_memory_on)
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

static CUresult place_allocation(struct node *node, const struct operation *operation) {
    if (operation->memory.dptr)  // It is a copy of a node that has its memory.
        return node_set_operation(node, operation);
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
    struct graph_memory *memory = graph_memory_at(request->dptr);
    REQUIRE(memory);
    request->accessDescs =
        duplicate(request->accessDescs, request->accessDescCount * sizeof *request->accessDescs);
    REQUIRE_MEMORY(request->accessDescs);
    memory->nodes++;
    return CUDA_SUCCESS;
}

static void release_memory_node(struct operation *operation) {
    free((void *)operation->memory.accessDescs);
    graph_memory_at(operation->memory.dptr)->nodes--;
    graph_memory_free_if_unused(allocation_at(operation->memory.dptr));
}

static CUresult run_memory_node(const struct operation *operation, struct stream *stream) {
    (void)stream;
    struct graph_memory *memory = graph_memory_at(operation->memory.dptr);
    bool allocates = operation->kind->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    REQUIRE(allocates || memory->live);
    TRY(graph_memory_provide_pages(memory));  // Another thread may have trimmed it.
    memory->live = allocates;
    return CUDA_SUCCESS;
}

const struct operation_kind allocate_kind = {
    CU_GRAPH_NODE_TYPE_MEM_ALLOC, "allocate",      run_memory_node, keep_memory_node,
    release_memory_node,          place_allocation};
const struct operation_kind free_kind = {CU_GRAPH_NODE_TYPE_MEM_FREE, "free", run_memory_node,
                                         keep_memory_node, release_memory_node};
