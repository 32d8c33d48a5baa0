#include "reference.h"

#include "../context/context_use.h"
#include "../stream/stream_capture.h"
#include "../stream/synchronize.h"
#include "texture_descriptor.h"

static const struct binding unbound = {
    .resource.resType = CU_RESOURCE_TYPE_LINEAR,
    .sampler.addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP},
    .format = CU_AD_FORMAT_FLOAT,
    .channels = 1,
};

CUresult reference_find(const void *handle, enum object_kind kind, struct reference **reference) {
    *reference = handle_find(handle, kind);
    return *reference ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult describe(enum object_kind kind, struct binding *binding, struct descriptor *descriptor) {
    if (kind == KIND_SURFACE_REFERENCE)
        return describe_surface(&binding->resource, descriptor);
    int type = binding->resource.resType;
    if (type == CU_RESOURCE_TYPE_LINEAR) {
        binding->resource.res.linear.format = binding->format;
        binding->resource.res.linear.numChannels = binding->channels;
    }
    return describe_texture(&devices[0], &binding->resource, &binding->sampler, NULL, descriptor);
}

// A launch keeps the binding that it was made with, so a change waits for the context's work.
static CUresult publish(struct reference *reference, const struct descriptor *descriptor) {
    if (!reference->context || !memcmp(&reference->written, descriptor, sizeof *descriptor))
        return CUDA_SUCCESS;
    struct context *context = reference->context;
    TRY(context_use(context));
    TRY(object_pin(&reference->object));
    TRY(stream_captures_forbid_waiting_for(context));
    TRY(context_synchronize(context));
    TRY(device_write(context->device, reference->variable, descriptor, sizeof *descriptor));
    reference->written = *descriptor;
    return CUDA_SUCCESS;
}

CUresult reference_bind(struct reference *reference, struct binding binding) {
    struct descriptor descriptor;
    TRY(describe(reference->object.kind, &binding, &descriptor));
    reference->binding = binding;
    return publish(reference, &descriptor);
}

// Programs change settings before they bind anew, when what was bound may have been freed.
CUresult reference_apply_settings(struct reference *reference) {
    struct descriptor descriptor;
    if (describe(reference->object.kind, &reference->binding, &descriptor))
        TRY(describe(reference->object.kind, (struct binding[]){unbound}, &descriptor));
    return publish(reference, &descriptor);
}

CUresult reference_new(enum object_kind kind, struct reference **reference) {
    REQUIRE_MEMORY(*reference = object_new(kind, sizeof **reference));
    (*reference)->binding = unbound;
    return CUDA_SUCCESS;
}

CUresult reference_of_variable(struct references *references, struct context *context, CUdeviceptr variable,
                               enum object_kind kind, struct reference **reference) {
    LIST_FOREACH(*reference, references, in_module) {
        if ((*reference)->variable == variable)
            return CUDA_SUCCESS;
    }
    TRY(reference_new(kind, reference));
    (*reference)->context = context;
    (*reference)->variable = variable;
    LIST_INSERT_HEAD(references, *reference, in_module);
    return CUDA_SUCCESS;
}

void references_release(struct references *references) {
    while (!LIST_EMPTY(references)) {
        struct reference *reference = LIST_FIRST(references);
        LIST_REMOVE(reference, in_module);
        object_delete(&reference->object);
    }
}
