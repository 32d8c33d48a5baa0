// The life of arrays and mipmapped arrays.
#include "array.h"

#include "../stream/stream_capture.h"
#include "../api/entry_points.h"
#include "../core/log.h"
#include "../memory/memory.h"

#define LIMIT(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_##name

static LIST_HEAD(, array) arrays;

static CUresult find(const void *handle, enum object_kind kind, struct array **array) {
    *array = handle_find(handle, kind);
    return *array ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult array_find(CUarray handle, struct array **array) {
    return find(handle, KIND_ARRAY, array);
}

CUresult mipmap_find(CUmipmappedArray handle, struct array **mipmap) {
    return find(handle, KIND_MIPMAPPED_ARRAY, mipmap);
}

static bool fits(size_t start, size_t count, size_t size) {
    return start <= size && count <= size - start;
}

CUresult array_memory(CUarray handle, CUextent3D start, CUextent3D size, struct level *memory) {
    REQUIRE(handle);
    struct array *array;
    TRY(array_find(handle, &array));
    *memory = array->memory;
    REQUIRE(fits(start.width, size.width, memory->row_bytes) &&
            fits(start.height, size.height, memory->height) && fits(start.depth, size.depth, memory->slices));
    return CUDA_SUCCESS;
}

// Creating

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

// Withdraws the handle first, since freeing gives up the lock.
static void destroy(struct array *array) {
    handle_close(&array->object);
    if (!array->is_level)
        LIST_REMOVE(array, in_process);
    for (unsigned level = 0; level < array->level_count; level++)
        destroy(array->levels[level]);
    if (array->memory.base)
        allocation_free(allocation_at(array->memory.base));
    object_delete(&array->object);
}

static CUresult give_memory(struct array *array) {
    const CUDA_ARRAY3D_DESCRIPTOR *size = &array->description;
    struct level memory = {
        .width = size->Width, .height = MAX(size->Height, 1), .slices = MAX(size->Depth, 1)};
    memory.row_bytes = memory.width * array->format.bytes;
    memory.slice_bytes = (uint64_t)memory.row_bytes * memory.height;
    struct allocation allocation = {.size = memory.slice_bytes * memory.slices,
                                    .owner = OWNER_DRIVER,
                                    .context = array->context,
                                    .device = array->context->device};
    TRY(device_allocate(allocation.device, &allocation.base, allocation.size));
    CUresult result = allocation_add(allocation, NULL);
    if (result) {
        HIP(Free, allocation.base);
        return result;
    }
    memory.base = allocation.base;
    array->memory = memory;
    return CUDA_SUCCESS;
}

static bool has_depth(const CUDA_ARRAY3D_DESCRIPTOR *description) {
    return !(description->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP));
}

static size_t at_level(size_t extent, unsigned level) {
    return extent ? MAX(extent >> level, 1) : 0;
}

static CUresult give_levels(struct array *mipmap, unsigned wanted) {
    const CUDA_ARRAY3D_DESCRIPTOR *base = &mipmap->description;
    size_t largest = MAX(MAX(base->Width, base->Height), has_depth(base) ? base->Depth : 0);
    for (unsigned number = 0; number < MAX(wanted, 1) && largest >> number; number++) {
        struct array *level = object_new(KIND_ARRAY, sizeof *level);
        REQUIRE_MEMORY(level);
        mipmap->levels[mipmap->level_count++] = level;
        level->is_level = true;
        level->context = mipmap->context;
        level->format = mipmap->format;
        level->description = *base;
        level->description.Width = at_level(base->Width, number);
        level->description.Height = at_level(base->Height, number);
        level->description.Depth = at_level(base->Depth, has_depth(base) ? number : 0);
        TRY(give_memory(level));
    }
    return CUDA_SUCCESS;
}

static CUresult create(void **handle, enum object_kind kind, const CUDA_ARRAY3D_DESCRIPTOR *description,
                       unsigned levels) {
    struct context *context;
    struct texel_format format;
    TRY(context_current(&context));
    TRY(captures_forbid_unsafe_call());
    REQUIRE(handle && description);
    TRY(format_of_array(description->Format, description->NumChannels, &format));
    TRY(check_description(context->device, description));
    struct array *array = object_new(kind, sizeof *array);
    REQUIRE_MEMORY(array);
    array->context = context;
    array->description = *description;
    array->format = format;
    LIST_INSERT_HEAD(&arrays, array, in_process);
    CUresult result = kind == KIND_ARRAY ? give_memory(array) : give_levels(array, levels);
    if (result)
        destroy(array);
    else
        *handle = array->object.handle;
    return result;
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
    TRY(find(handle, kind, &array));
    if (array->is_level)
        return CUDA_SUCCESS;  // It goes with its mipmapped array.
    TRY(captures_forbid_unsafe_call());
    struct context *context = array->context;
    TRY(context_use(context));
    TRY(context_synchronize(context));
    TRY(find(handle, kind, &array));  // Another thread may have destroyed it meanwhile.
    destroy(array);
    return CUDA_SUCCESS;
}

CUresult api_cuArrayDestroy(CUarray handle) {
    return destroy_when_idle(handle, KIND_ARRAY);
}

CUresult api_cuMipmappedArrayDestroy(CUmipmappedArray handle) {
    return destroy_when_idle(handle, KIND_MIPMAPPED_ARRAY);
}

void arrays_release(struct context *context) {
    struct array *array = LIST_FIRST(&arrays);
    while (array) {
        bool is_own = array->context == context;
        if (is_own)
            destroy(array);
        array = is_own ? LIST_FIRST(&arrays) : LIST_NEXT(array, in_process);
    }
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
