// Texture and surface objects. Each is the device address of its descriptor.
#pragma once

#include "../../../recompile/device/descriptor.h"
#include "../../common/texture_types.h"
#include "../context/context.h"

struct texture_object {
    enum descriptor_kind kind;
    CUdeviceptr address;
    struct context *context;
    LIST_ENTRY(texture_object) in_process;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
    CUDA_RESOURCE_VIEW_DESC view;
    bool has_view;
};

// `record` says what the object was made from, for the program to read back.
CUresult texture_object_new(struct texture_object record, const struct descriptor *descriptor,
                            CUtexObject *handle);
CUresult texture_object_find(CUdeviceptr handle, enum descriptor_kind kind, struct texture_object **object);
void textures_release(struct context *context);
CUresult texture_object_destroy(CUdeviceptr handle, enum descriptor_kind kind);
