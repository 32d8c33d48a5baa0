// Texture and surface references, the bound textures of CUDA 11 and before. A reference is a module
// variable that holds a descriptor, so its address serves a kernel as an object's handle does.
#pragma once

#include "../../../recompile/device/descriptor.h"
#include "../../common/texture_types.h"
#include "../context/context.h"

struct reference {
    struct object object;
    struct context *context;  // Null for one from cuTexRefCreate, which no kernel can name.
    LIST_ENTRY(reference) in_module;
    CUdeviceptr variable;
    struct binding {
        CUDA_RESOURCE_DESC resource;
        CUDA_TEXTURE_DESC sampler;
        int format;
        unsigned channels;
    } binding;
    struct descriptor written;
};

LIST_HEAD(references, reference);

CUresult reference_new(enum object_kind kind, struct reference **reference);
// The reference for a variable of a module, which is made when it is first asked for.
CUresult reference_of_variable(struct references *references, struct context *context, CUdeviceptr variable,
                               enum object_kind kind, struct reference **reference);
CUresult reference_find(const void *handle, enum object_kind kind, struct reference **reference);
void references_release(struct references *references);

// If what kernels read changes, these wait for the context's work.
CUresult reference_bind(struct reference *reference, struct binding binding);
CUresult reference_apply_settings(struct reference *reference);
