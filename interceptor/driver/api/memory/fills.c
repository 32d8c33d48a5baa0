// The cuMemset family.
#include "../../graph/submit.h"
#include "../../memory/allocation.h"
#include "../../transfer/fill.h"
#include "../entry_points.h"

typedef CUDA_MEMSET_NODE_PARAMS fill;

static CUresult fill_async(fill fill, CUstream stream) {
    return submit(stream, &(struct operation){&fill_kind, .fill = fill});
}

// Only memory that the host can see is filled before the call returns.
static CUresult fill_blocking(fill fill) {
    const struct allocation *allocation = allocation_at(fill.dst);
    bool wait = allocation && (allocation->kind != MEMORY_DEVICE || allocation->synchronous);
    return submit_blocking(&(struct operation){&fill_kind, .fill = fill}, wait);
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
