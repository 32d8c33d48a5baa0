#include "storage.h"

#include "../core/lock.h"
#include "../core/thread.h"

struct stored_value {
    LIST_ENTRY(stored_value) in_context;
    void *key, *value;
    storage_destructor destructor;
};

// A lookup must not wake a context that has been reset, since the runtime would then not retain it again.
static CUresult find_value(CUcontext handle, void *key, struct stored_value **stored) {
    struct context *context = handle_find(handle ?: current_context_handle(), KIND_CONTEXT);
    REQUIRE_OR(context, CUDA_ERROR_INVALID_CONTEXT);
    LIST_FOREACH(*stored, &context->storage, in_context) {
        if ((*stored)->key == key)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult context_fetch(CUcontext handle, void *key, void **value) {
    struct stored_value *stored;
    TRY(find_value(handle, key, &stored));
    *value = stored->value;
    return CUDA_SUCCESS;
}

CUresult context_unstore(CUcontext handle, void *key) {
    struct stored_value *stored;
    TRY(find_value(handle, key, &stored));
    LIST_REMOVE(stored, in_context);
    free(stored);
    return CUDA_SUCCESS;
}

CUresult context_store(CUcontext handle, void *key, void *value, storage_destructor destructor) {
    struct context *context;
    TRY(context_find(handle, &context));
    struct stored_value *stored = malloc(sizeof *stored);
    REQUIRE_MEMORY(stored);
    context_unstore(handle, key);
    *stored = (struct stored_value){.key = key, .value = value, .destructor = destructor};
    LIST_INSERT_HEAD(&context->storage, stored, in_context);
    return CUDA_SUCCESS;
}

// The destructors call the driver, so they run without the lock, and the context may go meanwhile.
void context_destroy_storage(struct context *context) {
    CUcontext handle = context->object.handle;
    while (handle_find(handle, KIND_CONTEXT) && !LIST_EMPTY(&context->storage)) {
        SCOPED struct stored_value *stored = LIST_FIRST(&context->storage);
        LIST_REMOVE(stored, in_context);
        driver_unlock();
        if (stored->destructor)
            stored->destructor(handle, stored->key, stored->value);
        driver_lock();
    }
}
