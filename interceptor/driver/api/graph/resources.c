// What graphs keep: conditions, the memory of their nodes, and user objects.
#include <limits.h>

#include "../../context/context_use.h"
#include "../../graph/condition.h"
#include "../../graph/graph.h"
#include "../../memory/graph_memory.h"
#include "../entry_points.h"

CUresult api_cuGraphConditionalHandleCreate(uint64_t *handle, CUgraph graph_handle, CUcontext context_handle,
                                            unsigned initial, unsigned flags) {
    REQUIRE(handle && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
    struct context *context;
    TRY(context_find(context_handle, &context));
    TRY(context_use(context));
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    return condition_new(graph, initial, flags, handle);
}

// Memory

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
    *(uint64_t *)value =
        is_watermark(attribute) ? graph_memory_usages[ordinal].high : graph_memory_usages[ordinal].current;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceSetGraphMemAttribute(CUdevice ordinal, int attribute, void *value) {
    struct device *device;
    TRY(device_find(ordinal, &device));
    REQUIRE(value && is_watermark(attribute) && *(uint64_t *)value == 0);
    graph_memory_usages[ordinal].high = graph_memory_usages[ordinal].current;
    return CUDA_SUCCESS;
}

// User objects

CUresult api_cuUserObjectCreate(CUuserObject *handle, void *data, CUhostFn destructor, unsigned references,
                                unsigned flags) {
    REQUIRE(handle && destructor && references && references <= INT_MAX);
    REQUIRE(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    struct user_object *object = object_new(KIND_USER_OBJECT, sizeof *object);
    REQUIRE_MEMORY(object);
    *object = (struct user_object){object->object, destructor, data, references};
    *handle = object->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuUserObjectRetain(CUuserObject handle, unsigned count) {
    struct user_object *object;
    TRY(user_object_find(handle, count, &object));
    object->references += count;
    return CUDA_SUCCESS;
}

CUresult api_cuUserObjectRelease(CUuserObject handle, unsigned count) {
    struct user_object *object;
    TRY(user_object_find(handle, count, &object));
    REQUIRE(count <= object->references);
    user_object_release(handle, count);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphRetainUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count,
                                     unsigned flags) {
    REQUIRE(flags <= CU_GRAPH_USER_OBJECT_MOVE);
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    return holdings_add(&graph->holdings, handle, count, flags == CU_GRAPH_USER_OBJECT_MOVE);
}

CUresult api_cuGraphReleaseUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count) {
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    struct holding *holding = holding_find(&graph->holdings, handle);
    REQUIRE(holding && count && count <= holding->references);
    holding->references -= count;
    user_object_release(handle, count);
    return CUDA_SUCCESS;
}
