// Checks CUDA's descriptions of a texture or surface, and turns them into what kernels read.
#pragma once

#include "../../../recompile/device/descriptor.h"
#include "../../common/texture_types.h"
#include "../device/device.h"

enum {
    TEXTURE_ALIGNMENT = PITCH_ALIGNMENT,
    SAMPLER_FLAGS = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
        CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP,
};

CUresult describe_texture(const struct device *device, const CUDA_RESOURCE_DESC *resource,
                          const CUDA_TEXTURE_DESC *sampler, const CUDA_RESOURCE_VIEW_DESC *view,
                          struct descriptor *descriptor);
CUresult describe_surface(const CUDA_RESOURCE_DESC *resource, struct descriptor *descriptor);
