#include "context_use.h"

#include "../core/generation.h"
#include "device_runtime.h"
#include "script.h"

uint64_t synchronisation_count = 1;

CUresult context_use(struct context *context) {
    TRY(context_pin(context));
    TRY(context->sticky_error);
    struct device *device = context->device;
    TRY(device_select(device));
    // HIP has one way of waiting for each device, so the contexts on it take turns.
    unsigned scheduling = context->flags & CU_CTX_SCHED_MASK;
    if (device->scheduling != scheduling && hip.SetDeviceFlags) {
        TRY(HIP(SetDeviceFlags, scheduling));
        device->scheduling = scheduling;
    }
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

CUresult context_after_wait(struct context *context, CUresult result) {
    synchronisation_count++;
    scripts_collect();
    device_runtime_print_messages(&context->runtime);
    if (!context->sticky_error)
        context->sticky_error = device_runtime_explain_stop(&context->runtime);
    CUresult late_error = context->late_error;
    if (late_error && !is_fault(result))
        result = late_error;
    if (is_fault(result)) {
        if (!context->sticky_error && !hip_is_software)  // That names the kernel itself.
            device_runtime_explain_fault(&context->runtime, result);
        context->device->holds_fault = true;
    }
    if (!context->sticky_error && (late_error || is_fault(result)))
        context->sticky_error = result;
    if (!context->sticky_error)
        return result;
    generations.plans++;
    return context->sticky_error;
}
