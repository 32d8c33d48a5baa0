#include "scratch.h"

CUresult scratch_take(struct scratch *scratch, size_t bytes) {
    CUdeviceptr memory = (CUdeviceptr)scratch->workspace;
    if (bytes > scratch->workspace_bytes)
        TRY(cuMemAllocAsync(&memory, bytes, scratch->stream));
    scratch->memory = (void *)memory;
    return CUDA_SUCCESS;
}

void scratch_release(struct scratch *scratch) {
    if (scratch->memory && scratch->memory != scratch->workspace)
        cuMemFreeAsync((CUdeviceptr)scratch->memory, scratch->stream);
}
