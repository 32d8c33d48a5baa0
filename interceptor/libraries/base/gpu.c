#include "gpu.h"

#include <stdatomic.h>
#include <stdio.h>

CUresult gpu_attach(CUcontext fallback, CUcontext *current) {
    if (!fallback)
        TRY(cuInit(0));
    TRY(cuCtxGetCurrent(current));
    if (fallback)
        return *current ? CUDA_SUCCESS : cuCtxSetCurrent(*current = fallback);
    // The runtime may have chosen a device whose primary context it has not started, or has reset.
    unsigned version;
    CUdevice device = 0;
    if (*current && !cuCtxGetApiVersion(*current, &version))
        return CUDA_SUCCESS;
    if (*current && cuCtxGetDevice(&device))
        device = 0;
    TRY(cuDevicePrimaryCtxRetain(current, device));
    return cuCtxSetCurrent(*current);
}

static CUresult load(struct kernels *kernels) {
    CUlibrary loaded, none = NULL;
    if (kernels->library)
        return CUDA_SUCCESS;
    // A thread that loses the race keeps its copy loaded, since unloading would wait for the GPU.
    TRY(cuLibraryLoadData(&loaded, kernels->ptx, NULL, NULL, 0, NULL, NULL, 0));
    atomic_compare_exchange_strong(&kernels->library, &none, loaded);
    return CUDA_SUCCESS;
}

CUresult gpu_launch(struct kernels *kernels, const char *name, int type, struct extent grid,
                    struct extent block, void *argument, CUstream stream) {
    return gpu_launch_sharing(kernels, name, type, grid, block, 0, argument, stream);
}

CUresult gpu_launch_sharing(struct kernels *kernels, const char *name, int type, struct extent grid,
                            struct extent block, unsigned shared_bytes, void *argument, CUstream stream) {
    char full_name[64];
    snprintf(full_name, sizeof full_name, "redwarp_%s_%s", name, facts_of(type).name);
    REQUIRE(grid.x <= INT32_MAX);
    CUkernel kernel;
    TRY(load(kernels));
    TRY(cuLibraryGetKernel(&kernel, kernels->library, full_name));
    return cuLaunchKernel((CUfunction)kernel, MAX(grid.x, 1), MAX(MIN(grid.y, MOST_BLOCKS), 1),
                          MAX(MIN(grid.z, MOST_BLOCKS), 1), MAX(block.x, 1), MAX(block.y, 1), 1, shared_bytes,
                          stream, &argument, NULL);
}

struct type_facts facts_of(int type) {
    static const struct type_facts facts[] = {
        [R_32F] = {"f32", 4, R_32F, R_32F},    [C_32F] = {"c32", 8, R_32F, C_32F},
        [R_64F] = {"f64", 8, R_64F, R_64F},    [C_64F] = {"c64", 16, R_64F, C_64F},
        [R_16F] = {"f16", 2, R_16F, R_32F},    [C_16F] = {"c16", 4, R_16F, C_32F},
        [R_16BF] = {"bf16", 2, R_16BF, R_32F}, [C_16BF] = {"cbf16", 4, R_16BF, C_32F},
        [R_8I] = {"i8", 1, R_8I, R_32F},       [C_8I] = {"c8", 2, R_8I, C_32F},
        [R_32I] = {"i32", 4, R_32I, R_32I},    [R_64I] = {"i64", 8, R_64I, R_64I},
    };
    return (unsigned)type < COUNT(facts) ? facts[type] : (struct type_facts){};
}
