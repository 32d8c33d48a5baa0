// The calls that launch a kernel.
#include "../../graph/submit.h"
#include "../../launch/launch.h"
#include "../entry_points.h"

static CUresult submit_launch(struct launch launch, CUstream stream) {
    struct operation operation;  // Not zeroed, since most of it belongs to larger kinds.
    operation.kind = &launch_kind;
    operation.launch = launch;
    return submit(stream, &operation);
}

CUresult api_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                            CUstream stream, void **parameters, void **extra) {
    struct launch launch = {
        function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, false, parameters,
        extra};
    return submit_launch(launch, stream);
}

CUresult api_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                       unsigned block_x, unsigned block_y, unsigned block_z,
                                       unsigned shared_bytes, CUstream stream, void **parameters) {
    struct launch launch = {
        function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, true, parameters,
        NULL};
    return submit_launch(launch, stream);
}

CUresult api_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                              void **extra) {
    REQUIRE(config && (config->attrs || !config->numAttrs));
    struct launch launch = {
        function,
        {config->gridDimX, config->gridDimY, config->gridDimZ},
        {config->blockDimX, config->blockDimY, config->blockDimZ},
        config->sharedMemBytes,
        .parameters = parameters,
        .extra = extra,
    };
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(launch_apply_attribute(&launch, config->attrs[i].id, &config->attrs[i].value));
    TRY(submit_launch(launch, config->hStream));
    // These events may fire early, and at the latest when the kernel ends.
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
            TRY(api_cuEventRecord(attribute->value.programmaticEvent, config->hStream));
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            TRY(api_cuEventRecord(attribute->value.launchCompletionEvent, config->hStream));
    }
    return CUDA_SUCCESS;
}
