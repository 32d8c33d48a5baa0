#include "texture_descriptor.h"

#include "../device/attributes.h"
#include "../memory/allocation.h"
#include "array.h"
#include "texel_format.h"

enum { MAX_ANISOTROPY = 16 };

static const enum address_mode address_modes[] = {
    [CU_TR_ADDRESS_MODE_WRAP] = WRAP,
    [CU_TR_ADDRESS_MODE_CLAMP] = CLAMP,
    [CU_TR_ADDRESS_MODE_MIRROR] = MIRROR,
    [CU_TR_ADDRESS_MODE_BORDER] = BORDER,
};

#define DEVICE_LIMIT(name) (size_t)device_attribute(device, CU_DEVICE_ATTRIBUTE_##name)

static CUresult describe_rows(const struct device *device, CUdeviceptr base, size_t width, size_t height,
                              size_t pitch, struct descriptor *descriptor) {
    size_t row = width * descriptor->format.bytes;
    REQUIRE(base % DEVICE_LIMIT(TEXTURE_PITCH_ALIGNMENT) == 0 && (height == 1 || row <= pitch));
    REQUIRE(!width || allocation_covers(base, (height - 1) * pitch + row));
    descriptor->levels[0] = (struct level){base, 0, pitch, width, height, .slices = 1};
    descriptor->level_count = 1;
    return CUDA_SUCCESS;
}

static CUresult describe_linear(const struct device *device, const CUDA_RESOURCE_DESC *resource,
                                struct descriptor *descriptor) {
    __auto_type linear = &resource->res.linear;
    TRY(format_of_array(linear->format, linear->numChannels, &descriptor->format));
    size_t width = linear->sizeInBytes / descriptor->format.bytes;
    REQUIRE(width <= DEVICE_LIMIT(MAXIMUM_TEXTURE1D_LINEAR_WIDTH));
    // CUDA lets a texture be larger than its memory. Here the rest reads as zero.
    const struct allocation *memory = allocation_at(linear->devPtr);
    if (memory && !allocation_covers(linear->devPtr, linear->sizeInBytes))
        width = (memory->base + memory->size - linear->devPtr) / descriptor->format.bytes;
    descriptor->dimensions = 1;
    return describe_rows(device, linear->devPtr, width, 1, 0, descriptor);
}

static CUresult describe_pitched(const struct device *device, const CUDA_RESOURCE_DESC *resource,
                                 struct descriptor *descriptor) {
    __auto_type rows = &resource->res.pitch2D;
    TRY(format_of_array(rows->format, rows->numChannels, &descriptor->format));
    REQUIRE(rows->width && rows->width <= DEVICE_LIMIT(MAXIMUM_TEXTURE2D_LINEAR_WIDTH));
    REQUIRE(rows->height && rows->height <= DEVICE_LIMIT(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT));
    REQUIRE(rows->pitchInBytes <= DEVICE_LIMIT(MAXIMUM_TEXTURE2D_LINEAR_PITCH) &&
            rows->pitchInBytes % DEVICE_LIMIT(TEXTURE_PITCH_ALIGNMENT) == 0);
    descriptor->dimensions = 2;
    return describe_rows(device, rows->devPtr, rows->width, rows->height, rows->pitchInBytes, descriptor);
}

static unsigned slices_per_layer(const struct array *array) {
    return array->description.Flags & CUDA_ARRAY3D_CUBEMAP ? CUBE_FACES : 1;
}

static void describe_array(const struct array *array, struct descriptor *descriptor) {
    const CUDA_ARRAY3D_DESCRIPTOR *size = &array->description;
    bool is_stack = size->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    descriptor->format = array->format;
    descriptor->dimensions = 1 + (size->Height != 0) + (size->Depth && !is_stack);
    descriptor->layers = size->Flags & CUDA_ARRAY3D_LAYERED ? size->Depth / slices_per_layer(array) : 0;
    descriptor->flags |= array->level_count ? MIPMAPPED : 0;
    descriptor->level_count = MAX(array->level_count, 1);
    descriptor->levels[0] = array->memory;
    for (unsigned level = 0; level < array->level_count; level++)
        descriptor->levels[level] = array->levels[level]->memory;
}

// Reads the array in another format of the same size, or only some of its levels and layers.
static CUresult apply_view(const struct array *array, const CUDA_RESOURCE_VIEW_DESC *view,
                           struct descriptor *descriptor) {
    if (view->format != CU_RES_VIEW_FORMAT_NONE)
        TRY(format_of_view(view->format, &descriptor->format));
    const CUDA_ARRAY3D_DESCRIPTOR *size = &array->description;
    REQUIRE(descriptor->format.bytes == array->format.bytes);
    REQUIRE(view->width == size->Width && view->height == size->Height && view->depth == size->Depth);
    REQUIRE(view->firstMipmapLevel <= view->lastMipmapLevel &&
            view->lastMipmapLevel < descriptor->level_count);
    REQUIRE(view->firstLayer <= view->lastLayer && view->lastLayer < MAX(descriptor->layers, 1));
    descriptor->level_count = view->lastMipmapLevel - view->firstMipmapLevel + 1;
    if (descriptor->layers)
        descriptor->layers = view->lastLayer - view->firstLayer + 1;
    for (unsigned number = 0; number < descriptor->level_count; number++) {
        struct level level = descriptor->levels[view->firstMipmapLevel + number];
        level.base += view->firstLayer * slices_per_layer(array) * level.slice_bytes;
        if (descriptor->layers)
            level.slices = descriptor->layers * slices_per_layer(array);
        descriptor->levels[number] = level;
    }
    return CUDA_SUCCESS;
}

// Works out once what each fetch would, for the formats that kernels sample in straight code.
static void describe_axes(struct descriptor *descriptor) {
    const struct level *level = descriptor->levels;
    uint32_t sizes[] = {level->width, level->height, level->slices}, encoding = descriptor->format.encoding;
    bool linear = descriptor->flags & LINEAR_FILTER, normalized = descriptor->flags & NORMALIZED_COORDINATES;
    bool is_common = descriptor->format.channel_bits == 32 || encoding == FLOATING || encoding == UNORM ||
                     encoding == UNSIGNED;
    if (!is_common || descriptor->flags & (SRGB | SEAMLESS) || descriptor->level_count > LEVELS_BESIDE_AXES)
        return;
    for (uint32_t axis = 0; axis < descriptor->dimensions; axis++) {
        uint32_t mode = descriptor->address_modes[axis];
        if (sizes[axis] <= linear)
            return;
        descriptor->axes[axis] = (struct axis){.repeats = mode == WRAP,
                                               .scale = (normalized ? sizes[axis] : 1.f) * WHOLE,
                                               .reach = mode == CLAMP ? UINT32_MAX : sizes[axis] - 1 - linear,
                                               .last = sizes[axis] - 1};
    }
    descriptor->flags |= COMMON_1D << (descriptor->dimensions - 1);
}

static CUresult apply_sampler(const CUDA_TEXTURE_DESC *sampler, struct descriptor *descriptor) {
    REQUIRE(!(sampler->flags & ~SAMPLER_FLAGS) && (unsigned)sampler->filterMode <= CU_TR_FILTER_MODE_LINEAR &&
            (unsigned)sampler->mipmapFilterMode <= CU_TR_FILTER_MODE_LINEAR);

    struct texel_format *format = &descriptor->format;
    bool is_integer = format->encoding == UNSIGNED || format->encoding == SIGNED;
    if (is_integer && format->channel_bits < 32 && !(sampler->flags & CU_TRSF_READ_AS_INTEGER)) {
        format->encoding = format->encoding == SIGNED ? SNORM : UNORM;
        is_integer = false;
    }
    // Integers are never blended.
    bool linear = sampler->filterMode == CU_TR_FILTER_MODE_LINEAR && !is_integer;
    bool normalized = sampler->flags & CU_TRSF_NORMALIZED_COORDINATES || descriptor->flags & MIPMAPPED;
    bool seamless = sampler->flags & CU_TRSF_SEAMLESS_CUBEMAP;
    descriptor->flags |= (normalized ? NORMALIZED_COORDINATES : 0) | (linear ? LINEAR_FILTER : 0);
    descriptor->flags |= sampler->mipmapFilterMode && !is_integer ? LINEAR_BETWEEN_LEVELS : 0;
    descriptor->flags |= sampler->flags & CU_TRSF_SRGB && format->channel_bits == 8 ? SRGB : 0;
    descriptor->flags |= seamless && linear ? SEAMLESS : 0;
    for (size_t axis = 0; axis < COUNT(sampler->addressMode); axis++) {
        REQUIRE((size_t)sampler->addressMode[axis] < COUNT(address_modes));
        enum address_mode mode = address_modes[sampler->addressMode[axis]];
        descriptor->address_modes[axis] = seamless || (!normalized && mode != BORDER) ? CLAMP : mode;
    }
    descriptor->max_anisotropy = is_integer ? 1 : MAX(1, MIN(sampler->maxAnisotropy, MAX_ANISOTROPY));
    descriptor->level_bias = sampler->mipmapLevelBias;
    descriptor->min_level = sampler->minMipmapLevelClamp;
    descriptor->max_level = sampler->maxMipmapLevelClamp;
    memcpy(descriptor->border, sampler->borderColor, sizeof descriptor->border);
    describe_axes(descriptor);
    return CUDA_SUCCESS;
}

CUresult describe_texture(const struct device *device, const CUDA_RESOURCE_DESC *resource,
                          const CUDA_TEXTURE_DESC *sampler, const CUDA_RESOURCE_VIEW_DESC *view,
                          struct descriptor *descriptor) {
    REQUIRE(resource && sampler && resource->flags == 0);
    *descriptor = (struct descriptor){DESCRIBES_TEXTURE};
    struct array *array = NULL;
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY: TRY(array_find(resource->res.array, &array)); break;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY: TRY(mipmap_find(resource->res.mipmap, &array)); break;
    case CU_RESOURCE_TYPE_LINEAR: TRY(describe_linear(device, resource, descriptor)); break;
    case CU_RESOURCE_TYPE_PITCH2D: TRY(describe_pitched(device, resource, descriptor)); break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    REQUIRE(array || !view);
    REQUIRE(!(sampler->flags & CU_TRSF_SEAMLESS_CUBEMAP) || (array && slices_per_layer(array) == CUBE_FACES));
    if (array)
        describe_array(array, descriptor);
    if (view)
        TRY(apply_view(array, view, descriptor));
    if (resource->resType != CU_RESOURCE_TYPE_LINEAR)
        return apply_sampler(sampler, descriptor);
    // Linear memory has no filter and no address mode, and is zero outside.
    CUDA_TEXTURE_DESC plain = {
        {CU_TR_ADDRESS_MODE_BORDER, CU_TR_ADDRESS_MODE_BORDER, CU_TR_ADDRESS_MODE_BORDER},
        .flags = sampler->flags,
    };
    return apply_sampler(&plain, descriptor);
}

CUresult describe_surface(const CUDA_RESOURCE_DESC *resource, struct descriptor *descriptor) {
    REQUIRE(resource && resource->resType == CU_RESOURCE_TYPE_ARRAY && resource->flags == 0);
    struct array *array;
    TRY(array_find(resource->res.array, &array));
    *descriptor = (struct descriptor){DESCRIBES_SURFACE};
    describe_array(array, descriptor);
    return CUDA_SUCCESS;
}
