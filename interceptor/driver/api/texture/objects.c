// Creating texture and surface objects, and reading back what they were made from.
#include "../../context/context_use.h"
#include "../../texture/texel_format.h"
#include "../../texture/texture_descriptor.h"
#include "../../texture/texture_object.h"
#include "../entry_points.h"

CUresult api_cuTexObjectCreate(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *sampler, const CUDA_RESOURCE_VIEW_DESC *view) {
    struct texture_object record = {.has_view = view};
    struct descriptor descriptor;
    TRY(context_current(&record.context));
    TRY(describe_texture(record.context->device, resource, sampler, view, &descriptor));
    REQUIRE(handle);
    record.resource = *resource;
    record.sampler = *sampler;
    if (view)
        record.view = *view;
    return texture_object_new(record, &descriptor, handle);
}

CUresult api_cuSurfObjectCreate(CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource) {
    struct texture_object record = {0};
    struct descriptor descriptor;
    TRY(context_current(&record.context));
    TRY(describe_surface(resource, &descriptor));
    REQUIRE(handle);
    record.resource = *resource;
    return texture_object_new(record, &descriptor, handle);
}

CUresult api_cuTexObjectDestroy(CUtexObject handle) {
    return texture_object_destroy(handle, DESCRIBES_TEXTURE);
}

CUresult api_cuSurfObjectDestroy(CUsurfObject handle) {
    return texture_object_destroy(handle, DESCRIBES_SURFACE);
}

static CUresult get_resource(CUDA_RESOURCE_DESC *resource, CUdeviceptr handle, enum descriptor_kind kind) {
    struct texture_object *object;
    TRY(texture_object_find(handle, kind, &object));
    REQUIRE(resource);
    *resource = object->resource;
    return CUDA_SUCCESS;
}

CUresult api_cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject handle) {
    return get_resource(resource, handle, DESCRIBES_TEXTURE);
}

CUresult api_cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject handle) {
    return get_resource(resource, handle, DESCRIBES_SURFACE);
}

CUresult api_cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *sampler, CUtexObject handle) {
    struct texture_object *object;
    TRY(texture_object_find(handle, DESCRIBES_TEXTURE, &object));
    REQUIRE(sampler);
    *sampler = object->sampler;
    return CUDA_SUCCESS;
}

CUresult api_cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject handle) {
    struct texture_object *object;
    TRY(texture_object_find(handle, DESCRIBES_TEXTURE, &object));
    REQUIRE(view && object->has_view);
    *view = object->view;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetTexture1DLinearMaxWidth(size_t *width, int code, unsigned channels,
                                                CUdevice ordinal) {
    struct texel_format format;
    int limit;
    TRY(api_cuDeviceGetAttribute(&limit, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, ordinal));
    TRY(format_of_array(code, channels, &format));
    REQUIRE(width);
    *width = limit;
    return CUDA_SUCCESS;
}
