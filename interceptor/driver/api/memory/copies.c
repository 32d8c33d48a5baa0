// The cuMemcpy family. Each call becomes a three-dimensional description.
#include "../../graph/submit.h"
#include "../../texture/array.h"
#include "../../transfer/copy.h"
#include "../entry_points.h"

static CUresult copy_async(CUDA_MEMCPY3D copy, CUstream stream) {
    return submit(stream, &(struct operation){&copy_kind, .copy = copy});
}

// Only a copy within device memory returns before it is done.
static CUresult copy_blocking(CUDA_MEMCPY3D copy) {
    return submit_blocking(&(struct operation){&copy_kind, .copy = copy}, !copy_is_on_device(&copy));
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
    return submit_blocking(&(struct operation){&copy_kind, .copy = copy}, true);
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
