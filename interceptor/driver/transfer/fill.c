// The cuMemset family.
#include "../api/entry_points.h"
#include "../memory/memory.h"
#include "../stream/script.h"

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
        return script_run_later(operation, stream);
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

const struct operation_kind fill_kind = {"memset", .run = run_fill, .keep = keep_fill};

static CUresult fill_async(fill fill, CUstream stream) {
    return submit(stream, &(struct operation){CU_GRAPH_NODE_TYPE_MEMSET, .fill = fill});
}

// Only memory that the host can see is filled before the call returns.
static CUresult fill_blocking(fill fill) {
    const struct allocation *allocation = allocation_at(fill.dst);
    bool wait = allocation && (allocation->kind != MEMORY_DEVICE || allocation->synchronous);
    return submit_blocking(&(struct operation){CU_GRAPH_NODE_TYPE_MEMSET, .fill = fill}, wait);
}

CUresult api_cuMemsetD8_v2(CUdeviceptr to, uint8_t value, size_t count) {
    return fill_blocking((fill){to, 0, value, sizeof value, count, 1});
}

CUresult api_cuMemsetD8Async(CUdeviceptr to, uint8_t value, size_t count, CUstream stream) {
    return fill_async((fill){to, 0, value, sizeof value, count, 1}, stream);
}

CUresult api_cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height) {
    return fill_blocking((fill){to, pitch, value, sizeof value, width, height});
}

CUresult api_cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height,
                               CUstream stream) {
    return fill_async((fill){to, pitch, value, sizeof value, width, height}, stream);
}

CUresult api_cuMemsetD16_v2(CUdeviceptr to, uint16_t value, size_t count) {
    return fill_blocking((fill){to, 0, value, sizeof value, count, 1});
}

CUresult api_cuMemsetD16Async(CUdeviceptr to, uint16_t value, size_t count, CUstream stream) {
    return fill_async((fill){to, 0, value, sizeof value, count, 1}, stream);
}

CUresult api_cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, uint16_t value, size_t width, size_t height) {
    return fill_blocking((fill){to, pitch, value, sizeof value, width, height});
}

CUresult api_cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, uint16_t value, size_t width, size_t height,
                                CUstream stream) {
    return fill_async((fill){to, pitch, value, sizeof value, width, height}, stream);
}

CUresult api_cuMemsetD32_v2(CUdeviceptr to, uint32_t value, size_t count) {
    return fill_blocking((fill){to, 0, value, sizeof value, count, 1});
}

CUresult api_cuMemsetD32Async(CUdeviceptr to, uint32_t value, size_t count, CUstream stream) {
    return fill_async((fill){to, 0, value, sizeof value, count, 1}, stream);
}

CUresult api_cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, uint32_t value, size_t width, size_t height) {
    return fill_blocking((fill){to, pitch, value, sizeof value, width, height});
}

CUresult api_cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, uint32_t value, size_t width, size_t height,
                                CUstream stream) {
    return fill_async((fill){to, pitch, value, sizeof value, width, height}, stream);
}
