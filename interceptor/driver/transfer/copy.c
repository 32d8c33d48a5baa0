#include "copy.h"

#include "../context/context_use.h"
#include "../context/script.h"
#include "../memory/allocation.h"
#include "../texture/array.h"
#include "staging.h"

// One end of a copy.
struct side {
    CUdeviceptr start;
    size_t pitch, slice;  // Bytes from one row, and from one layer, to the next.
    bool pageable, plain_device, managed;
    const struct device *device;  // Null for host memory.
};

// CUDA's description of it.
struct side_request {
    int type;
    CUdeviceptr host, device;
    size_t x, y, z, pitch, height;
    CUarray array;
};

#define SIDE_REQUEST(copy, side)                                                                             \
    (struct side_request) {                                                                                  \
        (copy)->side##MemoryType, (CUdeviceptr)(copy)->side##Host, (copy)->side##Device,                     \
            (copy)->side##XInBytes, (copy)->side##Y, (copy)->side##Z, (copy)->side##Pitch,                   \
            (copy)->side##Height, (copy)->side##Array                                                        \
    }

static CUresult resolve_side(struct side_request request, const CUDA_MEMCPY3D *copy, struct side *side) {
    if (request.type == CU_MEMORYTYPE_ARRAY) {
        struct level memory;
        TRY(array_memory(request.array, (CUextent3D){request.x, request.y, request.z},
                         (CUextent3D){copy->WidthInBytes, copy->Height, copy->Depth}, &memory));
        request.device = memory.base;
        request.pitch = memory.row_bytes;
        request.height = memory.height;
    }
    REQUIRE(request.type >= CU_MEMORYTYPE_HOST && request.type <= CU_MEMORYTYPE_UNIFIED);
    CUdeviceptr base = request.type == CU_MEMORYTYPE_HOST ? request.host : request.device;
    REQUIRE(base);
    // A pitch or height of zero means that the rows or layers are packed.
    size_t pitch = request.pitch ? request.pitch : copy->WidthInBytes;
    size_t height = request.height ? request.height : copy->Height;
    REQUIRE(pitch >= copy->WidthInBytes || (copy->Height == 1 && copy->Depth == 1));
    REQUIRE(height >= copy->Height || copy->Depth == 1);

    typedef unsigned __int128 wide;
    REQUIRE((wide)pitch * height <= SIZE_MAX);
    wide slice = pitch * height;
    wide start = base + request.x + (wide)request.y * pitch + request.z * slice;
    wide extent = copy->WidthInBytes + (wide)(copy->Height - 1) * pitch + (copy->Depth - 1) * slice;
    REQUIRE(start <= SIZE_MAX && extent <= SIZE_MAX - start);

    const struct allocation *allocation = allocation_at(start);
    char probe;
    if (allocation)
        REQUIRE(allocation_covers(start, extent));
    else if (request.type != CU_MEMORYTYPE_HOST)  // A stale device pointer must not crash HIP.
        REQUIRE(request.type == CU_MEMORYTYPE_UNIFIED && read_if_readable(&probe, (void *)(size_t)start, 1));
    bool plain_device = allocation && allocation->kind == MEMORY_DEVICE && !allocation->synchronous;
    *side = (struct side){start, pitch, slice, !allocation, plain_device};
    side->managed = allocation && allocation->kind == MEMORY_MANAGED;
    side->device = allocation && allocation->kind == MEMORY_DEVICE ? allocation->device : NULL;
    return CUDA_SUCCESS;
}

static bool is_empty(const CUDA_MEMCPY3D *copy) {
    return !copy->WidthInBytes || !copy->Height || !copy->Depth;
}

static CUresult resolve(const CUDA_MEMCPY3D *copy, struct side *to, struct side *from) {
    TRY(resolve_side(SIDE_REQUEST(copy, dst), copy, to));
    return resolve_side(SIDE_REQUEST(copy, src), copy, from);
}

bool copy_needs_host(const CUDA_MEMCPY3D *copy) {
    struct side to, from;
    return !is_empty(copy) && resolve(copy, &to, &from) == CUDA_SUCCESS &&
           (to.pageable || from.pageable || (!to.device && !from.device));
}

bool copy_is_on_device(const CUDA_MEMCPY3D *copy) {
    struct side to = {0}, from = {0};
    return is_empty(copy) || (!resolve(copy, &to, &from) && to.plain_device && from.plain_device);
}

static CUresult copy_bytes(CUdeviceptr to, CUdeviceptr from, size_t size, hipStream_t stream) {
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = bytes_before_seam(to + done, bytes_before_seam(from + done, size - done));
        TRY(HIP_ENQUEUE(MemcpyAsync, to + done, from + done, piece, HIP_COPY_BY_ADDRESS, stream));
    }
    return CUDA_SUCCESS;
}

static CUresult copy_rows(struct side to, struct side from, size_t width, size_t rows, hipStream_t stream) {
    if (rows == 1 || (to.pitch == width && from.pitch == width))
        return copy_bytes(to.start, from.start, width * rows, stream);
    // HIP loses a rectangle between devices that cannot reach each other, and reports success.
    bool crosses_devices = to.device && from.device && to.device != from.device;
    if (!crosses_devices && !crosses_seam(to.start, to.pitch * rows) &&
        !crosses_seam(from.start, from.pitch * rows))
        return HIP_ENQUEUE(Memcpy2DAsync, to.start, to.pitch, from.start, from.pitch, width, rows,
                           HIP_COPY_BY_ADDRESS, stream);
    for (size_t y = 0; y < rows; y++)
        TRY(copy_bytes(to.start + y * to.pitch, from.start + y * from.pitch, width, stream));
    return CUDA_SUCCESS;
}

static CUresult copy_layers(const CUDA_MEMCPY3D *copy, struct side to, struct side from, hipStream_t stream) {
    bool layers_adjoin = to.slice == to.pitch * copy->Height && from.slice == from.pitch * copy->Height;
    size_t layers_at_once = layers_adjoin ? copy->Depth : 1;
    for (size_t layer = 0; layer < copy->Depth; layer += layers_at_once) {
        TRY(copy_rows(to, from, copy->WidthInBytes, copy->Height * layers_at_once, stream));
        to.start += to.slice;
        from.start += from.slice;
    }
    return CUDA_SUCCESS;
}

static struct side pack_rows(const CUDA_MEMCPY3D *copy, struct side from, char *packed) {
    size_t width = copy->WidthInBytes, height = copy->Height;
    for (size_t z = 0; z < copy->Depth; z++)
        for (size_t y = 0; y < height; y++)
            memcpy(packed + (z * height + y) * width, (char *)from.start + z * from.slice + y * from.pitch,
                   width);
    return (struct side){(CUdeviceptr)packed, width, width * height};
}

static CUresult run_copy(const struct operation *operation, struct stream *stream) {
    const CUDA_MEMCPY3D *copy = &operation->copy;
    if (is_empty(copy))
        return CUDA_SUCCESS;
    struct side to, from;
    TRY(resolve(copy, &to, &from));
    bool within_host = !to.device && !from.device, is_managed = to.managed || from.managed;
    if (within_host && is_managed && !to.pageable && !from.pageable && host_work_needs_script(stream))
        return operation_run_later(operation, stream);
    bool is_small_upload = from.pageable && to.device && !this_thread.script &&
                           copy->WidthInBytes * copy->Height * copy->Depth <= STAGING_BYTES;
    struct staging_buffer *staged = is_small_upload ? staging_take(stream->context->device) : NULL;
    if (staged)
        from = pack_rows(copy, from, staged->data);
    CUresult result = copy_layers(copy, to, from, stream->hip);
    if (staged)
        result = staging_return(staged, stream) ?: result;
    if (result)
        return context_after_wait(stream->context, result);
    // Pageable memory is the program's again once the call returns, and HIP may not be done with it.
    // CUDA also promises that a copy within the host has ended.
    return to.pageable || from.pageable || (within_host && !is_managed) ? stream_wait(stream) : CUDA_SUCCESS;
}

static CUresult keep_copy(struct operation *operation) {
    struct side to, from;
    return is_empty(&operation->copy) ? CUDA_SUCCESS : resolve(&operation->copy, &to, &from);
}

const struct operation_kind copy_kind = {CU_GRAPH_NODE_TYPE_MEMCPY, "memcpy", .run = run_copy,
                                         .keep = keep_copy};
