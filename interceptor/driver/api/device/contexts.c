// Creating contexts, making them current, and waiting for them.
#include "../../context/context_use.h"
#include "../../core/lock.h"
#include "../../core/log.h"
#include "../../lifetime/context_lifetime.h"
#include "../../stream/stream_capture.h"
#include "../../stream/synchronize.h"
#include "../entry_points.h"

CUresult api_cuCtxSynchronize_v2(CUcontext handle) {
    struct context *context;
    TRY(context_find(handle, &context));
    TRY(context_use(context));
    TRY(stream_captures_forbid_waiting_for(context));
    return context_synchronize(context);
}

CUresult api_cuCtxSynchronize(void) {
    return api_cuCtxSynchronize_v2(NULL);
}

// The stack

CUresult api_cuCtxPushCurrent_v2(CUcontext handle) {
    REQUIRE(handle);
    REQUIRE_OR(handle_find(handle, KIND_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    return context_push(handle);
}

CUresult api_cuCtxPopCurrent_v2(CUcontext *handle) {
    SET_OPTIONAL(handle, current_context_handle());
    return context_pop();
}

CUresult api_cuCtxSetCurrent(CUcontext handle) {
    REQUIRE_OR(!handle || handle_find(handle, KIND_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    if (handle == current_context_handle())
        return CUDA_SUCCESS;
    if (this_thread.context_count)
        TRY(api_cuCtxPopCurrent_v2(NULL));
    return handle ? api_cuCtxPushCurrent_v2(handle) : CUDA_SUCCESS;
}

CUresult api_cuCtxGetCurrent(CUcontext *handle) {
    REQUIRE(handle);
    *handle = current_context_handle();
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
    TRY(context_activate(context));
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
    REQUIRE_OR(context && !context->closing && !context_is_primary(context), CUDA_ERROR_INVALID_CONTEXT);
    context_deactivate(context);
    return current_context_handle() == handle ? api_cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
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
    REQUIRE_OR(context && handle == current_context_handle(), CUDA_ERROR_INVALID_CONTEXT);
    if (context_is_primary(context))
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
        TRY(context_activate(context));
    context->retains++;
    *handle = context->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxRelease_v2(CUdevice ordinal) {
    struct context *context;
    TRY(primary_find(ordinal, &context));
    REQUIRE_OR(context->retains, CUDA_ERROR_INVALID_CONTEXT);
    if (--context->retains == 0)
        context_deactivate(context);
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxReset_v2(CUdevice ordinal) {
    struct context *context;
    TRY(primary_find(ordinal, &context));
    context_deactivate(context);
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
