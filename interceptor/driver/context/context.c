#include "context.h"

#include "../core/generation.h"
#include "../core/thread.h"

struct context_list contexts;

CUresult context_new(struct device *device, struct context **result) {
    struct context *context = *result = object_new(KIND_CONTEXT, sizeof *context);
    REQUIRE_MEMORY(context);
    context->device = device;
    LIST_INSERT_HEAD(&contexts, context, in_process);
    return CUDA_SUCCESS;
}

CUresult context_pin(struct context *context) {
    // After a reset, the primary context is of no use until it is retained again.
    REQUIRE_OR(context->active && !context->closing, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return object_pin(&context->object);
}

CUresult context_peek(CUcontext handle, struct context **context) {
    CUcontext wanted = handle ? handle : current_context_handle();
    *context = handle_find(wanted, KIND_CONTEXT);
    if (*context)
        return CUDA_SUCCESS;
    return wanted && !handle ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult context_find(CUcontext handle, struct context **context) {
    TRY(context_peek(handle, context));
    return context_pin(*context);
}

CUresult context_push(CUcontext handle) {
    struct thread *thread = &this_thread;
    CUcontext *larger = realloc(thread->contexts, (thread->context_count + 1) * sizeof *larger);
    REQUIRE_MEMORY(larger);
    thread->contexts = larger;
    thread->contexts[thread->context_count++] = handle;
    generations.streams++;
    return CUDA_SUCCESS;
}

CUresult context_pop(void) {
    REQUIRE_OR(this_thread.context_count, CUDA_ERROR_INVALID_CONTEXT);
    this_thread.context_count--;
    generations.streams++;
    return CUDA_SUCCESS;
}

const char *launched_kernel_name(const struct device_runtime *runtime, uint64_t launch) {
    bool is_remembered = runtime->launch_count - launch < REMEMBERED_LAUNCHES;
    if (!is_remembered && !(launch & REPEATED_LAUNCH))
        return NULL;
    CUkernel handle = is_remembered ? runtime->launched[launch % REMEMBERED_LAUNCHES]
                                    : (CUkernel)(launch & ~REPEATED_LAUNCH);
    const struct object *kernel = handle_find(handle, KIND_KERNEL);
    return kernel ? kernel->name : NULL;
}
