#include "fill.h"

#include "../context/script.h"
#include "../memory/allocation.h"

typedef CUDA_MEMSET_NODE_PARAMS fill;

static bool is_empty(const fill *fill) {
    return !fill->width || !fill->height;
}

static CUresult check_fill(const fill *fill) {
    size_t element = fill->elementSize, row, extent;
    REQUIRE(element == 1 || element == 2 || element == 4);
    if (is_empty(fill))
        return CUDA_SUCCESS;
    REQUIRE(fill->dst % element == 0 && !__builtin_mul_overflow(fill->width, element, &row));
    REQUIRE(fill->height == 1 || (fill->pitch >= row && fill->pitch % element == 0));
    REQUIRE(!__builtin_mul_overflow(fill->height - 1, fill->pitch, &extent) && extent + row > extent);
    REQUIRE(allocation_covers(fill->dst, extent + row));
    return CUDA_SUCCESS;
}

static CUresult fill_piece(const fill *fill, CUdeviceptr start, size_t count, hipStream_t stream) {
    switch (fill->elementSize) {
    case 1: return HIP_ENQUEUE(MemsetD8Async, start, fill->value, count, stream);
    case 2: return HIP_ENQUEUE(MemsetD16Async, start, fill->value, count, stream);
    default: return HIP_ENQUEUE(MemsetD32Async, start, fill->value, count, stream);
    }
}

static CUresult fill_row(const fill *fill, CUdeviceptr start, size_t count, hipStream_t stream) {
    for (size_t left = count * fill->elementSize, piece; left; left -= piece, start += piece) {
        piece = bytes_before_seam(start, left);
        TRY(fill_piece(fill, start, piece / fill->elementSize, stream));
    }
    return CUDA_SUCCESS;
}

static CUresult run_fill(const struct operation *operation, struct stream *stream) {
    const fill *fill = &operation->fill;
    TRY(check_fill(fill));
    if (is_empty(fill))
        return CUDA_SUCCESS;
    const struct allocation *allocation = allocation_at(fill->dst);
    if (allocation->kind != MEMORY_DEVICE && host_work_needs_script(stream))
        return operation_run_later(operation, stream);
    CUdeviceptr start = allocation->device_base + (fill->dst - allocation->base);
    size_t row = fill->width * fill->elementSize;
    if (fill->height == 1 || fill->pitch == row)
        return fill_row(fill, start, fill->width * fill->height, stream->hip);
    bool is_bytewise = fill->elementSize == 1 || fill->value == 0;
    if (hip.Memset2DAsync && is_bytewise && !crosses_seam(start, fill->pitch * fill->height))
        return HIP_ENQUEUE(Memset2DAsync, start, fill->pitch, (uint8_t)fill->value, row, fill->height,
                           stream->hip);
    for (size_t y = 0; y < fill->height; y++)
        TRY(fill_row(fill, start + y * fill->pitch, fill->width, stream->hip));
    return CUDA_SUCCESS;
}

static CUresult keep_fill(struct operation *operation) {
    return check_fill(&operation->fill);
}

const struct operation_kind fill_kind = {CU_GRAPH_NODE_TYPE_MEMSET, "memset", .run = run_fill,
                                         .keep = keep_fill};
