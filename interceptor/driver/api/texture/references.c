// Binding texture and surface references, and their settings.
#include "../../memory/allocation.h"
#include "../../module/library_index.h"
#include "../../module/module.h"
#include "../../texture/array.h"
#include "../../texture/texel_format.h"
#include "../../texture/texture_descriptor.h"
#include "../entry_points.h"

// Life

static CUresult find_in_module(void **result, CUmodule handle, const char *name, uint32_t flag) {
    REQUIRE(result);
    struct module *module;
    TRY(module_find_prepared(handle, &module));
    uint32_t index;
    TRY(library_find_variable(module->library, name, &index));
    REQUIRE_OR(module->library->variables[index].flags & flag, CUDA_ERROR_NOT_FOUND);
    struct reference *reference;
    enum object_kind kind = flag == VARIABLE_TEXTURE ? KIND_TEXTURE_REFERENCE : KIND_SURFACE_REFERENCE;
    TRY(reference_of_variable(&module->references, module->context, module->variables.addresses[index], kind,
                              &reference));
    *result = reference->object.handle;
    return CUDA_SUCCESS;
}

CUresult api_cuModuleGetTexRef(CUtexref *reference, CUmodule module, const char *name) {
    return find_in_module((void **)reference, module, name, VARIABLE_TEXTURE);
}

CUresult api_cuModuleGetSurfRef(CUsurfref *reference, CUmodule module, const char *name) {
    return find_in_module((void **)reference, module, name, VARIABLE_SURFACE);
}

CUresult api_cuTexRefCreate(CUtexref *handle) {
    REQUIRE(handle);
    struct reference *reference;
    TRY(reference_new(KIND_TEXTURE_REFERENCE, &reference));
    *handle = reference->object.handle;
    return CUDA_SUCCESS;
}

// Declares `reference` and `binding` for a texture reference's handle.
#define FIND_TEXTURE(handle)                                                                                 \
    struct reference *reference;                                                                             \
    TRY(reference_find(handle, KIND_TEXTURE_REFERENCE, &reference));                                         \
    __attribute__((unused)) struct binding *binding = &reference->binding

CUresult api_cuTexRefDestroy(CUtexref handle) {
    FIND_TEXTURE(handle);
    if (!reference->context)
        object_delete(&reference->object);
    return CUDA_SUCCESS;
}

// Binding

static CUresult bind_array(CUtexref handle, CUDA_RESOURCE_DESC resource, const struct array *array,
                           unsigned flags) {
    FIND_TEXTURE(handle);
    REQUIRE(flags <= CU_TRSA_OVERRIDE_FORMAT);
    const CUDA_ARRAY3D_DESCRIPTOR *shape = &array->description;
    return reference_bind(reference,
                          (struct binding){resource, binding->sampler, shape->Format, shape->NumChannels});
}

CUresult api_cuTexRefSetArray(CUtexref handle, CUarray array_handle, unsigned flags) {
    struct array *array;
    TRY(array_find(array_handle, &array));
    return bind_array(handle, (CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_ARRAY, .res.array = array_handle}, array,
                      flags);
}

CUresult api_cuTexRefSetMipmappedArray(CUtexref handle, CUmipmappedArray mipmap_handle, unsigned flags) {
    struct array *mipmap;
    TRY(mipmap_find(mipmap_handle, &mipmap));
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, .res.mipmap = mipmap_handle};
    return bind_array(handle, resource, mipmap, flags);
}

// The runtime unbinds with a null address, and passes a huge size for "all that there is".
CUresult api_cuTexRefSetAddress_v2(size_t *offset, CUtexref handle, CUdeviceptr address, size_t size) {
    FIND_TEXTURE(handle);
    const struct allocation *allocation = allocation_at(address);
    REQUIRE(allocation || !address);
    size_t misalignment = address % TEXTURE_ALIGNMENT;
    size = allocation ? MIN(size, allocation->base + allocation->size - address) : 0;
    struct binding linear = *binding;
    linear.resource = (CUDA_RESOURCE_DESC){
        CU_RESOURCE_TYPE_LINEAR,
        .res.linear = {.devPtr = address - misalignment, .sizeInBytes = size + misalignment}};
    TRY(reference_bind(reference, linear));
    SET_OPTIONAL(offset, misalignment);
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetAddress2D_v3(CUtexref handle, const CUDA_ARRAY_DESCRIPTOR *shape, CUdeviceptr address,
                                     size_t pitch) {
    FIND_TEXTURE(handle);
    REQUIRE(shape);
    CUDA_RESOURCE_DESC resource = {
        CU_RESOURCE_TYPE_PITCH2D,
        .res.pitch2D = {address, shape->Format, shape->NumChannels, shape->Width, shape->Height, pitch}};
    return reference_bind(reference,
                          (struct binding){resource, binding->sampler, shape->Format, shape->NumChannels});
}

CUresult api_cuSurfRefSetArray(CUsurfref handle, CUarray array, unsigned flags) {
    struct reference *reference;
    TRY(reference_find(handle, KIND_SURFACE_REFERENCE, &reference));
    REQUIRE(flags == 0);
    return reference_bind(reference,
                          (struct binding){.resource = {CU_RESOURCE_TYPE_ARRAY, .res.array = array}});
}

CUresult api_cuSurfRefGetArray(CUarray *array, CUsurfref handle) {
    struct reference *reference;
    TRY(reference_find(handle, KIND_SURFACE_REFERENCE, &reference));
    REQUIRE(array && reference->binding.resource.resType == CU_RESOURCE_TYPE_ARRAY);
    *array = reference->binding.resource.res.array;
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefGetArray(CUarray *array, CUtexref handle) {
    FIND_TEXTURE(handle);
    REQUIRE(array && binding->resource.resType == CU_RESOURCE_TYPE_ARRAY);
    *array = binding->resource.res.array;
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefGetMipmappedArray(CUmipmappedArray *mipmap, CUtexref handle) {
    FIND_TEXTURE(handle);
    REQUIRE(mipmap && binding->resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY);
    *mipmap = binding->resource.res.mipmap;
    return CUDA_SUCCESS;
}

// Linear and pitched memory have their address in the same place.
CUresult api_cuTexRefGetAddress_v2(CUdeviceptr *address, CUtexref handle) {
    FIND_TEXTURE(handle);
    REQUIRE(address && binding->resource.resType >= CU_RESOURCE_TYPE_LINEAR);
    *address = binding->resource.res.linear.devPtr;
    return CUDA_SUCCESS;
}

// Settings

#define SETTING(name, field, Given, Taken, is_valid)                                                         \
    CUresult api_cuTexRefSet##name(CUtexref handle, Given value) {                                           \
        FIND_TEXTURE(handle);                                                                                \
        REQUIRE(is_valid);                                                                                   \
        binding->sampler.field = value;                                                                      \
        return reference_apply_settings(reference);                                                          \
    }                                                                                                        \
    CUresult api_cuTexRefGet##name(Taken *value, CUtexref handle) {                                          \
        FIND_TEXTURE(handle);                                                                                \
        REQUIRE(value);                                                                                      \
        *value = binding->sampler.field;                                                                     \
        return CUDA_SUCCESS;                                                                                 \
    }

SETTING(FilterMode, filterMode, int, int, (unsigned)value <= CU_TR_FILTER_MODE_LINEAR)
SETTING(MipmapFilterMode, mipmapFilterMode, int, int, (unsigned)value <= CU_TR_FILTER_MODE_LINEAR)
SETTING(MipmapLevelBias, mipmapLevelBias, float, float, true)
SETTING(MaxAnisotropy, maxAnisotropy, unsigned, int, true)
SETTING(Flags, flags, unsigned, unsigned, !(value & ~SAMPLER_FLAGS))

CUresult api_cuTexRefSetFormat(CUtexref handle, int format, int channels) {
    FIND_TEXTURE(handle);
    TRY(format_of_array(format, channels, &(struct texel_format){0}));
    binding->format = format;
    binding->channels = channels;
    return reference_apply_settings(reference);
}

CUresult api_cuTexRefGetFormat(int *format, int *channels, CUtexref handle) {
    FIND_TEXTURE(handle);
    REQUIRE(format || channels);
    SET_OPTIONAL(format, binding->format);
    SET_OPTIONAL(channels, binding->channels);
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetAddressMode(CUtexref handle, int axis, int mode) {
    FIND_TEXTURE(handle);
    REQUIRE((size_t)axis < COUNT(binding->sampler.addressMode) &&
            (unsigned)mode <= CU_TR_ADDRESS_MODE_BORDER);
    binding->sampler.addressMode[axis] = mode;
    return reference_apply_settings(reference);
}

CUresult api_cuTexRefGetAddressMode(int *mode, CUtexref handle, int axis) {
    FIND_TEXTURE(handle);
    REQUIRE(mode && (size_t)axis < COUNT(binding->sampler.addressMode));
    *mode = binding->sampler.addressMode[axis];
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetMipmapLevelClamp(CUtexref handle, float least, float greatest) {
    FIND_TEXTURE(handle);
    binding->sampler.minMipmapLevelClamp = least;
    binding->sampler.maxMipmapLevelClamp = greatest;
    return reference_apply_settings(reference);
}

CUresult api_cuTexRefGetMipmapLevelClamp(float *least, float *greatest, CUtexref handle) {
    FIND_TEXTURE(handle);
    REQUIRE(least && greatest);
    *least = binding->sampler.minMipmapLevelClamp;
    *greatest = binding->sampler.maxMipmapLevelClamp;
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetBorderColor(CUtexref handle, float *colour) {
    FIND_TEXTURE(handle);
    REQUIRE(colour);
    memcpy(binding->sampler.borderColor, colour, sizeof binding->sampler.borderColor);
    return reference_apply_settings(reference);
}

CUresult api_cuTexRefGetBorderColor(float *colour, CUtexref handle) {
    FIND_TEXTURE(handle);
    REQUIRE(colour);
    memcpy(colour, binding->sampler.borderColor, sizeof binding->sampler.borderColor);
    return CUDA_SUCCESS;
}

// CUDA defines this to do nothing: a module's references reach its kernels anyway.
CUresult api_cuParamSetTexRef(CUfunction function_handle, int unit, CUtexref handle) {
    (void)unit;
    struct function *function;
    TRY(function_find(function_handle, NULL, &function));
    FIND_TEXTURE(handle);
    return CUDA_SUCCESS;
}
