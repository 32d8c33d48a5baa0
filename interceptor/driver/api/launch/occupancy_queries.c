// Questions about how many blocks fit on a multiprocessor.
#include "../../core/lock.h"
#include "../../launch/occupancy.h"
#include "../entry_points.h"

CUresult api_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction handle, int threads,
                                                                  size_t dynamic_shared, unsigned flags) {
    REQUIRE(blocks && threads > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    struct function *function;
    TRY(function_find(handle, NULL, &function));
    return function_occupancy(function, threads, dynamic_shared, blocks);
}

CUresult api_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads,
                                                         size_t dynamic_shared) {
    return api_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, handle, threads, dynamic_shared,
                                                                    0);
}

CUresult api_cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction handle,
                                                       CUoccupancyB2DSize shared_for, size_t dynamic_shared,
                                                       int limit, unsigned flags) {
    REQUIRE(grid && block && limit >= 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    struct function *function;
    TRY(function_find(handle, NULL, &function));
    struct device *device = function->module->context->device;
    const struct code *code;
    TRY(kernel_code(function->kernel, device, 0, &code));
    int most = limit ? MIN(limit, (int)code->max_threads) : (int)code->max_threads, best_threads = 0;
    *grid = *block = 0;
    for (int threads = most; threads > 0; threads = align_up(threads, WARP_SIZE) - WARP_SIZE) {
        int blocks;
        TRY(function_occupancy(function, threads, shared_for ? UNLOCKED(shared_for(threads)) : dynamic_shared,
                               &blocks));
        if (blocks * threads > best_threads) {
            best_threads = blocks * threads;
            *grid = blocks * device->multiprocessors;
            *block = threads;
        }
    }
    return CUDA_SUCCESS;
}

CUresult api_cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction handle,
                                              CUoccupancyB2DSize shared_for, size_t dynamic_shared,
                                              int limit) {
    return api_cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, handle, shared_for, dynamic_shared,
                                                         limit, 0);
}

CUresult api_cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction handle, int blocks,
                                                     int threads) {
    REQUIRE(bytes && blocks > 0);
    int fitting;
    TRY(api_cuOccupancyMaxActiveBlocksPerMultiprocessor(&fitting, handle, threads, 0));
    REQUIRE(fitting >= blocks);
    size_t enough = 0, too_much = MAX_SHARED_BYTES + 1;
    while (too_much - enough > 1) {
        size_t middle = (enough + too_much) / 2;
        TRY(api_cuOccupancyMaxActiveBlocksPerMultiprocessor(&fitting, handle, threads, middle));
        *(fitting >= blocks ? &enough : &too_much) = middle;
    }
    *bytes = enough;
    return CUDA_SUCCESS;
}
