// The life of contexts, and each thread's stack of them.
#include "context.h"

#include <time.h>
#include <unistd.h>

#include "../texture/array.h"
#include "../stream/stream_capture.h"
#include "../api/entry_points.h"
#include "../memory/ipc.h"
#include "../module/library.h"
#include "../core/log.h"
#include "../memory/memory.h"
#include "../transfer/pool.h"
#include "../launch/relaunch.h"
#include "../stream/script.h"
#include "../stream/side_stream.h"

enum { OUTPUT_PATIENCE_SECONDS = 30 };

struct context_list contexts;

CUresult context_new(struct device *device, struct context **result) {
    struct context *context = *result = object_new(KIND_CONTEXT, sizeof *context);
    REQUIRE_MEMORY(context);
    context->device = device;
    LIST_INSERT_HEAD(&contexts, context, in_process);
    return CUDA_SUCCESS;
}

static bool is_primary(const struct context *context) {
    return context == context->device->primary;
}

static CUresult activate(struct context *context) {
    static uint64_t last_id;
    TRY(stream_new_legacy(context));
    context->id = ++last_id;
    context->sticky_error = context->late_error = CUDA_SUCCESS;
    context_reset_settings(context);
    context->active = true;
    return CUDA_SUCCESS;
}

// Ends the context's work and releases all that it owns.
static void deactivate(struct context *context) {
    CUcontext handle = context->object.handle;
    context_destroy_storage(context);
    if (handle_find(handle, KIND_CONTEXT) != context || !context->active || context->closing)
        return;  // Another thread got there while the runtime's destructors ran.
    context->closing = true;
    relaunches_forget();
    object_await_sole_use(&context->object);
    device_select(context->device);
    context_after_wait(context, HIP_WAIT(DeviceSynchronize));

    while (!LIST_EMPTY(&context->modules))
        module_unload(LIST_FIRST(&context->modules));
    while (!LIST_EMPTY(&context->streams))
        stream_destroy(LIST_FIRST(&context->streams));
    side_streams_release(context);
    while (!LIST_EMPTY(&context->events))
        event_destroy(LIST_FIRST(&context->events));
    textures_release(context);
    arrays_release(context);
    imports_release(context);
    while (!LIST_EMPTY(&context->allocations))
        allocation_free(LIST_FIRST(&context->allocations));
    services_release(&context->services);
    context_forget_peers(context);
    context->active = context->closing = false;
    driver_wake_all();
    if (!is_primary(context)) {
        LIST_REMOVE(context, in_process);
        object_delete(&context->object);
    }
}

CUresult context_pin(struct context *context) {
    // After a reset, the primary context is of no use until it is retained again.
    REQUIRE_OR(context->active && !context->closing, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return object_pin(&context->object);
}

static CUcontext current_handle(void) {
    const struct thread *thread = &this_thread;
    return thread->context_count ? thread->contexts[thread->context_count - 1] : NULL;
}

// Finds a context whether or not it is active, without pinning it.
static CUresult context_peek(CUcontext handle, struct context **context) {
    CUcontext wanted = handle ? handle : current_handle();
    *context = handle_find(wanted, KIND_CONTEXT);
    if (*context)
        return CUDA_SUCCESS;
    return wanted && !handle ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult context_find(CUcontext handle, struct context **context) {
    TRY(context_peek(handle, context));
    return context_pin(*context);
}

CUresult context_use(struct context *context) {
    TRY(context_pin(context));
    TRY(context->sticky_error);
    struct device *device = context->device;
    TRY(device_select(device));
    // Contexts share HIP's null stream, where another's fault stays until the device is synchronised.
    if (device->holds_fault) {
        HIP_WAIT(DeviceSynchronize);
        device->holds_fault = false;
    }
    return CUDA_SUCCESS;
}

CUresult context_current(struct context **context) {
    TRY(context_peek(NULL, context));
    return context_use(*context);
}

// Waiting

CUresult context_after_wait(struct context *context, CUresult result) {
    scripts_collect();
    services_print_messages(&context->services);
    if (!context->sticky_error)
        context->sticky_error = services_explain_stop(&context->services);
    CUresult late_error = context->late_error;
    if (late_error && !is_fault(result))
        result = late_error;
    if (is_fault(result)) {
        if (!context->sticky_error && !hip_is_software)  // That names the kernel itself.
            services_explain_fault(&context->services, result);
        context->device->holds_fault = true;
    }
    if (!context->sticky_error && (late_error || is_fault(result)))
        context->sticky_error = result;
    if (!context->sticky_error)
        return result;
    relaunches_forget();
    return context->sticky_error;
}

bool context_is_idle(struct context *context) {
    struct stream *stream;
    LIST_FOREACH(stream, &context->streams, in_context) {
        CUresult state = HIP(StreamQuery, stream->hip);
        context_after_wait(context, state);
        if (state == CUDA_ERROR_NOT_READY)
            return false;
    }
    return true;
}

void context_release_spare(struct context *context) {
    streams_release_retired(context);
    pools_release_excess(context);
}

CUresult context_synchronize(struct context *context) {
    TRY(context_after_wait(context, HIP_WAIT(DeviceSynchronize)));
    context_release_spare(context);
    return CUDA_SUCCESS;
}

// Waits for kernels that may still print, but not for ever: a program may leave an endless one running.
void contexts_finish_output(void) {
    time_t deadline = time(NULL) + OUTPUT_PATIENCE_SECONDS;
    struct context *context;
    LIST_FOREACH(context, &contexts, in_process) {
        if (!context->services.messages || context->closing || device_select(context->device))
            continue;
        while (!context_is_idle(context) && time(NULL) < deadline)
            usleep(1000);
    }
}

void contexts_forget_thread(void) {
    relaunch_unbind();
    for (struct context *context = LIST_FIRST(&contexts); context;) {
        struct stream *own = context->closing ? NULL : stream_of_this_thread(context);
        if (own && context_pin(context) == CUDA_SUCCESS)
            stream_retire(own);
        context = LIST_NEXT(context, in_process);
    }
}

CUresult api_cuCtxSynchronize_v2(CUcontext handle) {
    struct context *context;
    TRY(context_find(handle, &context));
    TRY(context_use(context));
    TRY(captures_forbid_waiting_for(context));
    return context_synchronize(context);
}

CUresult api_cuCtxSynchronize(void) {
    return api_cuCtxSynchronize_v2(NULL);
}

// The stack

CUresult api_cuCtxPushCurrent_v2(CUcontext handle) {
    REQUIRE(handle);
    REQUIRE_OR(handle_find(handle, KIND_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    struct thread *thread = &this_thread;
    CUcontext *larger = realloc(thread->contexts, (thread->context_count + 1) * sizeof *larger);
    REQUIRE_MEMORY(larger);
    thread->contexts = larger;
    thread->contexts[thread->context_count++] = handle;
    relaunch_unbind();
    return CUDA_SUCCESS;
}

CUresult api_cuCtxPopCurrent_v2(CUcontext *handle) {
    SET_OPTIONAL(handle, current_handle());
    REQUIRE_OR(this_thread.context_count, CUDA_ERROR_INVALID_CONTEXT);
    this_thread.context_count--;
    relaunch_unbind();
    return CUDA_SUCCESS;
}

CUresult api_cuCtxSetCurrent(CUcontext handle) {
    REQUIRE_OR(!handle || handle_find(handle, KIND_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    if (handle == current_handle())
        return CUDA_SUCCESS;
    if (this_thread.context_count)
        TRY(api_cuCtxPopCurrent_v2(NULL));
    return handle ? api_cuCtxPushCurrent_v2(handle) : CUDA_SUCCESS;
}

CUresult api_cuCtxGetCurrent(CUcontext *handle) {
    REQUIRE(handle);
    *handle = current_handle();
    return CUDA_SUCCESS;
}

CUresult api_cuCtxGetDevice_v2(CUdevice *ordinal, CUcontext handle) {
    REQUIRE(ordinal);
    struct context *context;
    TRY(context_peek(handle, &context));
    *ordinal = context->device->ordinal;
    return CUDA_SUCCESS;
}

CUresult api_cuCtxGetDevice(CUdevice *ordinal) {
    return api_cuCtxGetDevice_v2(ordinal, NULL);
}

// The CUDA runtime takes a failure here to mean that the primary context needs retaining.
CUresult api_cuCtxGetApiVersion(CUcontext handle, unsigned *version) {
    REQUIRE(version);
    struct context *context;
    TRY(context_peek(handle, &context));
    REQUIRE_OR(context->active, CUDA_ERROR_INVALID_CONTEXT);
    *version = 3020;
    return CUDA_SUCCESS;
}

// Contexts that the program creates

static CUresult check_flags(unsigned flags) {
    REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK) && __builtin_popcount(flags & CU_CTX_SCHED_MASK) <= 1);
    return CUDA_SUCCESS;
}

CUresult api_cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice ordinal) {
    REQUIRE(handle);
    TRY(check_flags(flags));
    struct device *device;
    TRY(device_find(ordinal, &device));
    struct context *context;
    TRY(context_new(device, &context));
    context->flags = flags;
    context->retains = 1;
    TRY(activate(context));
    *handle = context->object.handle;
    return api_cuCtxPushCurrent_v2(*handle);
}

CUresult api_cuCtxCreate_v3(CUcontext *handle, void *affinities, int affinity_count, unsigned flags,
                            CUdevice ordinal) {
    REQUIRE_OR(!affinities || !affinity_count, CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
    return api_cuCtxCreate_v2(handle, flags, ordinal);
}

CUresult api_cuCtxCreate_v4(CUcontext *handle, CUctxCreateParams *options, unsigned flags, CUdevice ordinal) {
    if (!options)
        return api_cuCtxCreate_v2(handle, flags, ordinal);
    if (options->cigParams)
        return unsupported("a context inside a graphics context", "there is no graphics interoperability");
    return api_cuCtxCreate_v3(handle, options->execAffinityParams, options->numExecAffinityParams, flags,
                              ordinal);
}

CUresult api_cuCtxDestroy_v2(CUcontext handle) {
    REQUIRE(handle);
    struct context *context = handle_find(handle, KIND_CONTEXT);
    REQUIRE_OR(context && !context->closing && !is_primary(context), CUDA_ERROR_INVALID_CONTEXT);
    deactivate(context);
    return current_handle() == handle ? api_cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
}

CUresult api_cuCtxAttach(CUcontext *handle, unsigned flags) {
    REQUIRE(handle && flags == 0);
    struct context *context;
    TRY(context_find(NULL, &context));
    context->retains++;
    *handle = context->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuCtxDetach(CUcontext handle) {
    struct context *context = handle_find(handle, KIND_CONTEXT);
    REQUIRE_OR(context && handle == current_handle(), CUDA_ERROR_INVALID_CONTEXT);
    if (is_primary(context))
        return api_cuDevicePrimaryCtxRelease_v2(context->device->ordinal);
    return --context->retains ? CUDA_SUCCESS : api_cuCtxDestroy_v2(handle);
}

CUresult api_cuCtxSetFlags(unsigned flags) {
    TRY(check_flags(flags));
    struct context *context;
    TRY(context_find(NULL, &context));
    context->flags = flags;
    return CUDA_SUCCESS;
}

// Primary contexts

static CUresult primary_find(CUdevice ordinal, struct context **context) {
    struct device *device;
    TRY(device_find(ordinal, &device));
    *context = device->primary;
    while ((*context)->closing)
        driver_wait();
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice ordinal) {
    REQUIRE(handle);
    struct context *context;
    TRY(primary_find(ordinal, &context));
    if (!context->active)
        TRY(activate(context));
    context->retains++;
    *handle = context->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxRelease_v2(CUdevice ordinal) {
    struct context *context;
    TRY(primary_find(ordinal, &context));
    REQUIRE_OR(context->retains, CUDA_ERROR_INVALID_CONTEXT);
    if (--context->retains == 0)
        deactivate(context);
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxReset_v2(CUdevice ordinal) {
    struct context *context;
    TRY(primary_find(ordinal, &context));
    deactivate(context);
    context->flags = 0;
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxSetFlags_v2(CUdevice ordinal, unsigned flags) {
    struct context *context;
    TRY(primary_find(ordinal, &context));
    TRY(check_flags(flags));
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned *flags, int *active) {
    REQUIRE(flags && active);
    struct context *context;
    TRY(primary_find(ordinal, &context));
    *flags = context->flags;
    *active = context->active;
    return CUDA_SUCCESS;
}
