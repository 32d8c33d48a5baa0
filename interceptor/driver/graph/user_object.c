// Resources of the program's that graphs keep alive.
#include <limits.h>

#include "../api/entry_points.h"
#include "graph.h"

struct user_object {
    struct object object;
    CUhostFn destructor;
    void *data;
    uint64_t references;
};

// The references that one graph has to one object.
struct holding {
    LIST_ENTRY(holding) in_graph;
    CUuserObject object;
    uint64_t references;
};

static CUresult find_object(CUuserObject handle, unsigned count, struct user_object **object) {
    *object = handle_find(handle, KIND_USER_OBJECT);
    return *object && count && count <= INT_MAX ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void release(CUuserObject handle, uint64_t count) {
    struct user_object *object = handle_find(handle, KIND_USER_OBJECT);
    if (!object || (object->references -= MIN(count, object->references)))
        return;
    struct user_object last = *object;
    object_delete(&object->object);
    driver_unlock();
    call_host_function(last.destructor, last.data);
    driver_lock();
}

static struct holding *find_holding(const struct graph *graph, CUuserObject handle) {
    struct holding *holding;
    LIST_FOREACH(holding, &graph->holdings, in_graph) {
        if (holding->object == handle)
            break;
    }
    return holding;
}

static CUresult hold(struct graph *graph, CUuserObject handle, uint64_t count) {
    struct holding *holding = find_holding(graph, handle);
    if (!holding) {
        holding = calloc(1, sizeof *holding);
        REQUIRE_MEMORY(holding);
        holding->object = handle;
        LIST_INSERT_HEAD(&graph->holdings, holding, in_graph);
    }
    holding->references += count;
    return CUDA_SUCCESS;
}

CUresult graph_share_holdings(struct graph *to, const struct graph *from) {
    const struct holding *holding;
    LIST_FOREACH(holding, &from->holdings, in_graph) {
        if (holding->references)
            TRY(api_cuGraphRetainUserObject(to->object.handle, holding->object, holding->references, 0));
    }
    return CUDA_SUCCESS;
}

void graph_release_holdings(struct graph *graph) {
    while (!LIST_EMPTY(&graph->holdings)) {
        SCOPED struct holding *holding = LIST_FIRST(&graph->holdings);
        LIST_REMOVE(holding, in_graph);
        release(holding->object, holding->references);
    }
}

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
    TRY(find_object(handle, count, &object));
    object->references += count;
    return CUDA_SUCCESS;
}

CUresult api_cuUserObjectRelease(CUuserObject handle, unsigned count) {
    struct user_object *object;
    TRY(find_object(handle, count, &object));
    REQUIRE(count <= object->references);
    release(handle, count);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphRetainUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count,
                                     unsigned flags) {
    REQUIRE(flags <= CU_GRAPH_USER_OBJECT_MOVE);
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    struct user_object *object;
    TRY(find_object(handle, count, &object));
    TRY(hold(graph, handle, count));
    if (flags != CU_GRAPH_USER_OBJECT_MOVE)
        object->references += count;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphReleaseUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count) {
    struct graph *graph;
    TRY(graph_find(graph_handle, &graph));
    struct holding *holding = find_holding(graph, handle);
    REQUIRE(holding && count && count <= holding->references);
    holding->references -= count;
    release(handle, count);
    return CUDA_SUCCESS;
}
