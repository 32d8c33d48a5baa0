// Copies. Every kind becomes one three-dimensional description, and HIP finds the direction by address.
#include "../texture/array.h"
#include "../api/entry_points.h"
#include "../memory/memory.h"
#include "../stream/script.h"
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
        return script_run_later(operation, stream);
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

const struct operation_kind copy_kind = {"memcpy", .run = run_copy, .keep = keep_copy};

static CUresult copy_async(CUDA_MEMCPY3D copy, CUstream stream) {
    return submit(stream, &(struct operation){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = copy});
}

// Only a copy within device memory returns before it is done.
static CUresult copy_blocking(CUDA_MEMCPY3D copy) {
    struct side to = {0}, from = {0};
    bool on_device = is_empty(&copy) || (!resolve(&copy, &to, &from) && to.plain_device && from.plain_device);
    return submit_blocking(&(struct operation){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = copy}, !on_device);
}

// One dimension

enum { HOST = CU_MEMORYTYPE_HOST, DEVICE = CU_MEMORYTYPE_DEVICE, UNIFIED = CU_MEMORYTYPE_UNIFIED };

static CUDA_MEMCPY3D linear(int to_type, CUdeviceptr to, int from_type, CUdeviceptr from, size_t size) {
    return (CUDA_MEMCPY3D){
        .dstMemoryType = to_type,
        .dstHost = to_type == HOST ? (void *)to : NULL,
        .dstDevice = to_type == HOST ? 0 : to,
        .srcMemoryType = from_type,
        .srcHost = from_type == HOST ? (void *)from : NULL,
        .srcDevice = from_type == HOST ? 0 : from,
        .WidthInBytes = size,
        .Height = 1,
        .Depth = 1,
    };
}

CUresult api_cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return copy_blocking(linear(UNIFIED, to, UNIFIED, from, size));
}

CUresult api_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_async(linear(UNIFIED, to, UNIFIED, from, size), stream);
}

CUresult api_cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) {
    return copy_blocking(linear(DEVICE, to, HOST, (CUdeviceptr)from, size));
}

CUresult api_cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return copy_async(linear(DEVICE, to, HOST, (CUdeviceptr)from, size), stream);
}

CUresult api_cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) {
    return copy_blocking(linear(HOST, (CUdeviceptr)to, DEVICE, from, size));
}

CUresult api_cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_async(linear(HOST, (CUdeviceptr)to, DEVICE, from, size), stream);
}

CUresult api_cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return copy_blocking(linear(DEVICE, to, DEVICE, from, size));
}

CUresult api_cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_async(linear(DEVICE, to, DEVICE, from, size), stream);
}

// Two and three dimensions

static CUDA_MEMCPY3D from_2d(const CUDA_MEMCPY2D *copy) {
#define SAME_SIDE(side)                                                                                      \
    .side##XInBytes = copy->side##XInBytes, .side##Y = copy->side##Y, .side##Pitch = copy->side##Pitch,      \
    .side##MemoryType = copy->side##MemoryType, .side##Host = copy->side##Host,                              \
    .side##Device = copy->side##Device, .side##Array = copy->side##Array
    return (CUDA_MEMCPY3D){
        SAME_SIDE(src),         SAME_SIDE(dst), .WidthInBytes = copy->WidthInBytes,
        .Height = copy->Height, .Depth = 1,
    };
}

CUresult api_cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy) {
    REQUIRE(copy);
    return copy_blocking(from_2d(copy));
}

CUresult api_cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy) {
    return api_cuMemcpy2D_v2(copy);
}

CUresult api_cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream) {
    REQUIRE(copy);
    return copy_async(from_2d(copy), stream);
}

CUresult api_cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy) {
    REQUIRE(copy);
    return copy_blocking(*copy);
}

CUresult api_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream) {
    REQUIRE(copy);
    return copy_async(*copy, stream);
}

// Between contexts. Addresses are unique in the process, so the contexts matter only for ordering.

static CUresult check_peers(CUcontext to, CUcontext from) {
    struct context *context;
    TRY(context_find(to, &context));
    return context_find(from, &context);
}

// A blocking peer copy comes after, and before, all other work of both contexts.
static CUresult copy_between(CUcontext to, CUcontext from, CUDA_MEMCPY3D copy) {
    TRY(api_cuCtxSynchronize_v2(to));
    TRY(api_cuCtxSynchronize_v2(from));
    return submit_blocking(&(struct operation){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = copy}, true);
}

CUresult api_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                          size_t size) {
    return copy_between(to_context, from_context, linear(DEVICE, to, DEVICE, from, size));
}

CUresult api_cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                               size_t size, CUstream stream) {
    TRY(check_peers(to_context, from_context));
    return api_cuMemcpyDtoDAsync_v2(to, from, size, stream);
}

CUresult api_cuMemcpy3DPeer(const CUDA_MEMCPY3D *copy) {
    REQUIRE(copy);
    return copy_between(copy->reserved1, copy->reserved0, *copy);
}

CUresult api_cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D *copy, CUstream stream) {
    REQUIRE(copy);
    TRY(check_peers(copy->reserved1, copy->reserved0));
    return copy_async(*copy, stream);
}

// Batches

// Reading the source in stream order suits every order but "during the call", which needs a wait.
static CUresult finish_batch(bool read_during_call, CUstream stream) {
    return read_during_call ? api_cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

static CUresult check_order(int order, bool *read_during_call) {
    REQUIRE(order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY);
    *read_during_call |= order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    return CUDA_SUCCESS;
}

CUresult api_cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
                                size_t *failed_index, CUstream stream) {
    SET_OPTIONAL(failed_index, SIZE_MAX);
    REQUIRE(to && from && sizes && attributes && starts && attribute_count && attribute_count <= count);
    bool read_during_call = false;
    for (size_t i = 0; i < attribute_count; i++)
        TRY(check_order(attributes[i].srcAccessOrder, &read_during_call));
    for (size_t i = 0; i < count; i++) {
        SET_OPTIONAL(failed_index, i);
        TRY(api_cuMemcpyAsync(to[i], from[i], sizes[i], stream));
    }
    SET_OPTIONAL(failed_index, SIZE_MAX);
    return finish_batch(read_during_call, stream);
}

CUresult api_cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                   CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
                                   CUstream stream) {
    return api_cuMemcpyBatchAsync(to, from, sizes, count, attributes, starts, attribute_count, NULL, stream);
}

// A batch counts in the elements of its arrays, or else in bytes. Zero stands for no array.
static CUresult element_size(const CUmemcpy3DOperand *operand, size_t *size) {
    struct array *array;
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_POINTER)
        return CUDA_SUCCESS;
    TRY(array_find(operand->op.array, &array));
    REQUIRE(!*size || *size == array->format.bytes);
    *size = array->format.bytes;
    return CUDA_SUCCESS;
}

static CUresult copy_of_batch(const CUDA_MEMCPY3D_BATCH_OP *request, CUstream stream) {
    size_t element = 0;
    TRY(element_size(&request->src, &element));
    TRY(element_size(&request->dst, &element));
    element = MAX(element, 1);
    CUextent3D size = request->extent;
    CUDA_MEMCPY3D copy = {.WidthInBytes = size.width * element, .Height = size.height, .Depth = size.depth};
#define BATCH_SIDE(side)                                                                                     \
    if (request->side.type == CU_MEMCPY_OPERAND_TYPE_POINTER) {                                              \
        copy.side##MemoryType = UNIFIED;                                                                     \
        copy.side##Device = request->side.op.ptr;                                                            \
        copy.side##Pitch = request->side.op.rowLength * element;                                             \
        copy.side##Height = request->side.op.layerHeight;                                                    \
    } else {                                                                                                 \
        copy.side##MemoryType = CU_MEMORYTYPE_ARRAY;                                                         \
        copy.side##Array = request->side.op.array;                                                           \
        copy.side##XInBytes = request->side.op.x * element;                                                  \
        copy.side##Y = request->side.op.y;                                                                   \
        copy.side##Z = request->side.op.z;                                                                   \
    }
    BATCH_SIDE(src)
    BATCH_SIDE(dst)
    return copy_async(copy, stream);
}

CUresult api_cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed_index,
                                  uint64_t flags, CUstream stream) {
    SET_OPTIONAL(failed_index, SIZE_MAX);
    REQUIRE(count && copies && flags == 0);
    bool read_during_call = false;
    for (size_t i = 0; i < count; i++) {
        SET_OPTIONAL(failed_index, i);
        TRY(check_order(copies[i].srcAccessOrder, &read_during_call));
        TRY(copy_of_batch(&copies[i], stream));
    }
    SET_OPTIONAL(failed_index, SIZE_MAX);
    return finish_batch(read_during_call, stream);
}

CUresult api_cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, uint64_t flags,
                                     CUstream stream) {
    return api_cuMemcpy3DBatchAsync(count, copies, NULL, flags, stream);
}
