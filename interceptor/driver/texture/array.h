// CUDA arrays, which here are plain rows in device memory, and the textures and surfaces over them.
#pragma once

#include "../../../recompile/device/descriptor.h"
#include "../device/context.h"
#include "../../common/texture_types.h"

enum {
    TEXTURE_ALIGNMENT = PITCH_ALIGNMENT,
    SAMPLER_FLAGS = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
        CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP,
};

struct array {
    struct object object;
    struct context *context;
    LIST_ENTRY(array) in_process;
    CUDA_ARRAY3D_DESCRIPTOR description;
    struct texel_format format;
    struct level memory;
    // A mipmapped array has no memory of its own: each of its levels is an array, which dies with it.
    bool is_level;
    unsigned level_count;
    struct array *levels[MAX_LEVELS];
};

// These results are good only while the lock is held.
CUresult array_find(CUarray handle, struct array **array);
CUresult mipmap_find(CUmipmappedArray handle, struct array **mipmap);
// The array's memory, once it is known to hold a box that starts at x (in bytes), y and z.
CUresult array_memory(CUarray handle, CUextent3D start, CUextent3D size, struct level *memory);
void arrays_release(struct context *context);

// texel_format.c
CUresult format_of_array(int code, unsigned channels, struct texel_format *format);
CUresult format_of_view(int code, struct texel_format *format);

// texture_descriptor.c
CUresult describe_texture(const struct device *device, const CUDA_RESOURCE_DESC *resource,
                          const CUDA_TEXTURE_DESC *sampler, const CUDA_RESOURCE_VIEW_DESC *view,
                          struct descriptor *descriptor);
CUresult describe_surface(const CUDA_RESOURCE_DESC *resource, struct descriptor *descriptor);

// texture.c
void textures_release(struct context *context);
