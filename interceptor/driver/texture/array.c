#include "array.h"

#include "../memory/allocator.h"

static LIST_HEAD(, array) arrays;

CUresult array_find_of_kind(const void *handle, enum object_kind kind, struct array **array) {
    *array = handle_find(handle, kind);
    return *array ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult array_find(CUarray handle, struct array **array) {
    return array_find_of_kind(handle, KIND_ARRAY, array);
}

CUresult mipmap_find(CUmipmappedArray handle, struct array **mipmap) {
    return array_find_of_kind(handle, KIND_MIPMAPPED_ARRAY, mipmap);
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

// Withdraws the handle first, since freeing gives up the lock.
void array_destroy(struct array *array) {
    handle_close(&array->object);
    if (!array->is_level)
        LIST_REMOVE(array, in_process);
    for (unsigned level = 0; level < array->level_count; level++)
        array_destroy(array->levels[level]);
    if (array->memory.base)
        allocation_free(allocation_at(array->memory.base));
    object_delete(&array->object);
}

void arrays_release(struct context *context) {
    struct array *array = LIST_FIRST(&arrays);
    while (array) {
        bool is_own = array->context == context;
        if (is_own)
            array_destroy(array);
        array = is_own ? LIST_FIRST(&arrays) : LIST_NEXT(array, in_process);
    }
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

CUresult array_new(struct context *context, enum object_kind kind, const CUDA_ARRAY3D_DESCRIPTOR *description,
                   struct texel_format format, unsigned levels, void **handle) {
    struct array *array = object_new(kind, sizeof *array);
    REQUIRE_MEMORY(array);
    array->context = context;
    array->description = *description;
    array->format = format;
    LIST_INSERT_HEAD(&arrays, array, in_process);
    CUresult result = kind == KIND_ARRAY ? give_memory(array) : give_levels(array, levels);
    if (result)
        array_destroy(array);
    else
        *handle = array->object.handle;
    return result;
}
