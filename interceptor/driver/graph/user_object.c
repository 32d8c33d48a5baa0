#include "user_object.h"

#include <limits.h>

#include "../core/lock.h"
#include "../core/thread.h"

CUresult user_object_find(CUuserObject handle, unsigned count, struct user_object **object) {
    *object = handle_find(handle, KIND_USER_OBJECT);
    return *object && count && count <= INT_MAX ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

void user_object_release(CUuserObject handle, uint64_t count) {
    struct user_object *object = handle_find(handle, KIND_USER_OBJECT);
    if (!object || (object->references -= MIN(count, object->references)))
        return;
    struct user_object last = *object;
    object_delete(&object->object);
    driver_unlock();
    call_host_function(last.destructor, last.data);
    driver_lock();
}

struct holding *holding_find(const struct holdings *holdings, CUuserObject handle) {
    struct holding *holding;
    LIST_FOREACH(holding, holdings, in_graph) {
        if (holding->object == handle)
            break;
    }
    return holding;
}

CUresult holdings_add(struct holdings *holdings, CUuserObject handle, unsigned count, bool moves) {
    struct user_object *object;
    TRY(user_object_find(handle, count, &object));
    struct holding *holding = holding_find(holdings, handle);
    if (!holding) {
        holding = calloc(1, sizeof *holding);
        REQUIRE_MEMORY(holding);
        holding->object = handle;
        LIST_INSERT_HEAD(holdings, holding, in_graph);
    }
    holding->references += count;
    if (!moves)
        object->references += count;
    return CUDA_SUCCESS;
}

CUresult holdings_share(struct holdings *to, const struct holdings *from) {
    const struct holding *holding;
    LIST_FOREACH(holding, from, in_graph) {
        if (holding->references)
            TRY(holdings_add(to, holding->object, holding->references, false));
    }
    return CUDA_SUCCESS;
}

void holdings_release(struct holdings *holdings) {
    while (!LIST_EMPTY(holdings)) {
        SCOPED struct holding *holding = LIST_FIRST(holdings);
        LIST_REMOVE(holding, in_graph);
        user_object_release(holding->object, holding->references);
    }
}
