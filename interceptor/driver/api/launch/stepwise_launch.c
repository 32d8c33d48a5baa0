// The way of launching from before CUDA 4, in which a function is given its block and parameters beforehand.
#include "../../module/module.h"
#include "../entry_points.h"

enum { KEY_BUFFER = 1, KEY_SIZE = 2 };  // Of cuLaunchKernel's `extra`.

struct stepwise_launch {
    unsigned block[3], shared_bytes;
    size_t size;
    char parameters[4096];
};

static CUresult find(CUfunction handle, struct stepwise_launch **launch) {
    struct function *function;
    TRY(function_find(handle, NULL, &function));
    if (!function->stepwise) {
        REQUIRE_MEMORY(function->stepwise = malloc(sizeof **launch));
        *function->stepwise = (struct stepwise_launch){.block = {1, 1, 1}};
    }
    *launch = function->stepwise;
    return CUDA_SUCCESS;
}

CUresult api_cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
    struct stepwise_launch *launch;
    TRY(find(function, &launch));
    REQUIRE(x > 0 && y > 0 && z > 0);
    memcpy(launch->block, (unsigned[]){x, y, z}, sizeof launch->block);
    return CUDA_SUCCESS;
}

CUresult api_cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
    struct stepwise_launch *launch;
    TRY(find(function, &launch));
    launch->shared_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult api_cuParamSetSize(CUfunction function, unsigned size) {
    struct stepwise_launch *launch;
    TRY(find(function, &launch));
    REQUIRE(size <= sizeof launch->parameters);
    launch->size = size;
    return CUDA_SUCCESS;
}

CUresult api_cuParamSetv(CUfunction function, int offset, void *value, unsigned size) {
    struct stepwise_launch *launch;
    TRY(find(function, &launch));
    REQUIRE(value && offset >= 0 && (size_t)offset + size <= sizeof launch->parameters);
    memcpy(launch->parameters + offset, value, size);
    return CUDA_SUCCESS;
}

CUresult api_cuParamSeti(CUfunction function, int offset, unsigned value) {
    return api_cuParamSetv(function, offset, &value, sizeof value);
}

CUresult api_cuParamSetf(CUfunction function, int offset, float value) {
    return api_cuParamSetv(function, offset, &value, sizeof value);
}

CUresult api_cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
    struct stepwise_launch *launch;
    TRY(find(function, &launch));
    void *extra[] = {(void *)KEY_BUFFER, launch->parameters, (void *)KEY_SIZE, &launch->size, NULL};
    return api_cuLaunchKernel(function, width, height, 1, launch->block[0], launch->block[1],
                              launch->block[2], launch->shared_bytes, stream, NULL, extra);
}

CUresult api_cuLaunchGrid(CUfunction function, int width, int height) {
    return api_cuLaunchGridAsync(function, width, height, NULL);
}

CUresult api_cuLaunch(CUfunction function) {
    return api_cuLaunchGrid(function, 1, 1);
}
