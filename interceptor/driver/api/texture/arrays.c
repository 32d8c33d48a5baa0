// Creating, destroying and asking about arrays and mipmapped arrays.
#include "../../context/context_use.h"
#include "../../core/log.h"
#include "../../device/attributes.h"
#include "../../stream/stream_capture.h"
#include "../../stream/synchronize.h"
#include "../../texture/array.h"
#include "../../texture/texel_format.h"
#include "../entry_points.h"

#define LIMIT(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_##name

// The attributes that limit each extent. Where there is none, the extent must be zero.
struct limits {
    int width, height, depth;
};

static struct limits limits_of(const CUDA_ARRAY3D_DESCRIPTOR *description) {
    bool is_layered = description->Flags & CUDA_ARRAY3D_LAYERED;
    if (description->Flags & CUDA_ARRAY3D_CUBEMAP)
        return (struct limits){LIMIT(TEXTURECUBEMAP_WIDTH), LIMIT(TEXTURECUBEMAP_WIDTH),
                               LIMIT(TEXTURECUBEMAP_LAYERED_LAYERS)};
    if (is_layered && description->Height)
        return (struct limits){LIMIT(TEXTURE2D_LAYERED_WIDTH), LIMIT(TEXTURE2D_LAYERED_HEIGHT),
                               LIMIT(TEXTURE2D_LAYERED_LAYERS)};
    if (is_layered)
        return (struct limits){LIMIT(TEXTURE1D_LAYERED_WIDTH), 0, LIMIT(TEXTURE1D_LAYERED_LAYERS)};
    if (description->Depth)
        return (struct limits){LIMIT(TEXTURE3D_WIDTH), LIMIT(TEXTURE3D_HEIGHT), LIMIT(TEXTURE3D_DEPTH)};
    if (description->Height)
        return (struct limits){LIMIT(TEXTURE2D_WIDTH), LIMIT(TEXTURE2D_HEIGHT)};
    return (struct limits){LIMIT(TEXTURE1D_WIDTH)};
}

static bool is_within(const struct device *device, size_t extent, int limit) {
    return limit ? extent && extent <= (size_t)device_attribute(device, limit) : !extent;
}

static CUresult check_description(const struct device *device, const CUDA_ARRAY3D_DESCRIPTOR *description) {
    unsigned flags = description->Flags;
    REQUIRE(flags < 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE);
    if (flags & ~(CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP |
                  CUDA_ARRAY3D_TEXTURE_GATHER | CUDA_ARRAY3D_COLOR_ATTACHMENT))
        return unsupported("a sparse, deferred, depth or video array", "arrays are plain memory");
    struct limits limits = limits_of(description);
    REQUIRE(is_within(device, description->Width, limits.width) &&
            is_within(device, description->Height, limits.height) &&
            is_within(device, description->Depth, limits.depth));
    if (flags & CUDA_ARRAY3D_CUBEMAP) {
        REQUIRE(description->Width == description->Height && description->Depth % CUBE_FACES == 0);
        REQUIRE(flags & CUDA_ARRAY3D_LAYERED || description->Depth == CUBE_FACES);
    }
    REQUIRE(!(flags & CUDA_ARRAY3D_TEXTURE_GATHER) || (description->Height && !description->Depth));
    return CUDA_SUCCESS;
}

static CUresult create(void **handle, enum object_kind kind, const CUDA_ARRAY3D_DESCRIPTOR *description,
                       unsigned levels) {
    struct context *context;
    struct texel_format format;
    TRY(context_current(&context));
    TRY(stream_captures_forbid_unsafe_call());
    REQUIRE(handle && description);
    TRY(format_of_array(description->Format, description->NumChannels, &format));
    TRY(check_description(context->device, description));
    return array_new(context, kind, description, format, levels, handle);
}

CUresult api_cuArray3DCreate_v2(CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *description) {
    return create((void **)handle, KIND_ARRAY, description, 0);
}

CUresult api_cuArrayCreate_v2(CUarray *handle, const CUDA_ARRAY_DESCRIPTOR *flat) {
    REQUIRE(flat);
    CUDA_ARRAY3D_DESCRIPTOR description = {flat->Width, flat->Height, 0, flat->Format, flat->NumChannels};
    return api_cuArray3DCreate_v2(handle, &description);
}

CUresult api_cuMipmappedArrayCreate(CUmipmappedArray *handle, const CUDA_ARRAY3D_DESCRIPTOR *description,
                                    unsigned levels) {
    return create((void **)handle, KIND_MIPMAPPED_ARRAY, description, levels);
}

// Destroying

static CUresult destroy_when_idle(const void *handle, enum object_kind kind) {
    struct array *array;
    TRY(array_find_of_kind(handle, kind, &array));
    if (array->is_level)
        return CUDA_SUCCESS;  // It goes with its mipmapped array.
    TRY(stream_captures_forbid_unsafe_call());
    struct context *context = array->context;
    TRY(context_use(context));
    TRY(context_synchronize(context));
    TRY(array_find_of_kind(handle, kind, &array));  // Another thread may have destroyed it meanwhile.
    array_destroy(array);
    return CUDA_SUCCESS;
}

CUresult api_cuArrayDestroy(CUarray handle) {
    return destroy_when_idle(handle, KIND_ARRAY);
}

CUresult api_cuMipmappedArrayDestroy(CUmipmappedArray handle) {
    return destroy_when_idle(handle, KIND_MIPMAPPED_ARRAY);
}

// Queries

CUresult api_cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *description, CUarray handle) {
    struct array *array;
    TRY(array_find(handle, &array));
    REQUIRE(description);
    *description = array->description;
    return CUDA_SUCCESS;
}

CUresult api_cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *flat, CUarray handle) {
    CUDA_ARRAY3D_DESCRIPTOR description;
    TRY(api_cuArray3DGetDescriptor_v2(&description, handle));
    REQUIRE(flat && !description.Depth);
    *flat = (CUDA_ARRAY_DESCRIPTOR){description.Width, description.Height, description.Format,
                                    description.NumChannels};
    return CUDA_SUCCESS;
}

CUresult api_cuMipmappedArrayGetLevel(CUarray *level, CUmipmappedArray handle, unsigned number) {
    struct array *mipmap;
    TRY(mipmap_find(handle, &mipmap));
    REQUIRE(level && number < mipmap->level_count);
    *level = mipmap->levels[number]->object.handle;
    return CUDA_SUCCESS;
}
