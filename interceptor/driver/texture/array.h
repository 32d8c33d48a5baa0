// CUDA arrays and mipmapped arrays, which here are plain rows in device memory.
#pragma once

#include "../../../recompile/device/descriptor.h"
#include "../../common/texture_types.h"
#include "../context/context.h"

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

// `kind` is KIND_ARRAY or KIND_MIPMAPPED_ARRAY, and only the latter has `levels`.
CUresult array_new(struct context *context, enum object_kind kind, const CUDA_ARRAY3D_DESCRIPTOR *description,
                   struct texel_format format, unsigned levels, void **handle);
// No work may still use it.
void array_destroy(struct array *array);
void arrays_release(struct context *context);

// These results are good only while the lock is held.
CUresult array_find(CUarray handle, struct array **array);
CUresult mipmap_find(CUmipmappedArray handle, struct array **mipmap);
CUresult array_find_of_kind(const void *handle, enum object_kind kind, struct array **array);
// The array's memory, once it is known to hold a box that starts at x (in bytes), y and z.
CUresult array_memory(CUarray handle, CUextent3D start, CUextent3D size, struct level *memory);
