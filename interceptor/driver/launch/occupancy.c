// How many blocks fit on a multiprocessor: the lesser of what sm_86 would say and what the GPU can hold,
// since programs both compare it with the device's attributes and rely on such blocks running together.
#include "../api/entry_points.h"
#include "../module/kernel.h"
#include "relaunch.h"

enum { SIMDS = 4, SMALL_LDS_BYTES = 65536, LDS_GRANULE = 512, LARGE_LDS_GRANULE = 1280 };

static int blocks_on_sm_86(unsigned threads, size_t shared) {
    int by_threads = MULTIPROCESSOR_THREADS / align_up(threads, WARP_SIZE);
    int by_shared = (MAX_SHARED_BYTES + RESERVED_SHARED_BYTES) / (shared + RESERVED_SHARED_BYTES);
    return MIN(MULTIPROCESSOR_BLOCKS, MIN(by_threads, by_shared));
}

// HIP 7 counts registers in granules of 8, and so too many waves where they are larger.
static int blocks_by_registers(const struct code *code, const struct device *device, unsigned threads) {
    static const struct register_file {
        const char *target;
        unsigned size, granule;
    } files[] = {
#include "../device/register_files.def"
    };
    for (const struct register_file *file = files; file < files + COUNT(files); file++)
        if (!strcmp(file->target, device->target))
            return SIMDS * (file->size / align_up(MAX(code->registers, 1), file->granule)) /
                   (align_up(threads, WARP_SIZE) / WARP_SIZE);
    return INT32_MAX;
}

static CUresult resident_blocks(const struct code *code, const struct device *device, unsigned threads,
                                size_t dynamic_shared, int *blocks) {
    // HIP counts bytes, while a block gets whole granules.
    size_t granule = device->lds_bytes > SMALL_LDS_BYTES ? LARGE_LDS_GRANULE : LDS_GRANULE;
    size_t padded = align_up(code->lds_bytes + dynamic_shared, granule) - code->lds_bytes;
    int resident = 1;  // A block that can be launched at all has a multiprocessor to itself.
    if (hip.ModuleOccupancyMaxActiveBlocksPerMultiprocessor && !exceeds_lds(code, device, dynamic_shared))
        TRY(HIP(ModuleOccupancyMaxActiveBlocksPerMultiprocessor, &resident, code->function,
                MIN(threads, code->max_threads) * lanes_per_thread(code), padded));
    resident = MIN(resident, blocks_by_registers(code, device, threads));
    *blocks = MAX(1, MIN(resident, blocks_on_sm_86(threads, code->static_shared + dynamic_shared)));
    return CUDA_SUCCESS;
}

// A launch's variant depends on what the question does not say, so the answer is the least for any of them.
CUresult function_occupancy(struct function *function, unsigned threads, size_t dynamic_shared, int *blocks) {
    const struct context *context = function->module->context;
    struct device *device = context->device;
    const struct code *plain, *code;
    TRY(kernel_code(function->kernel, device, 0, &plain));
    *blocks = 0;
    // CUDA answers for blocks past a kernel's launch bounds too.
    if (threads > MAX_BLOCK_THREADS / lanes_per_thread(plain) ||
        dynamic_shared > function_max_dynamic_shared(function, plain))
        return CUDA_SUCCESS;
    struct kernel_on_device *placed = &function->kernel->on_device[device->ordinal];
    if (!placed->has_promised_occupancy)
        relaunches_forget();
    placed->has_promised_occupancy = true;

    TRY(resident_blocks(plain, device, threads, dynamic_shared, blocks));
    unsigned stack =
        plain->needs & NEEDS_STACK_VARIANT ? stack_variant(context->limits[CU_LIMIT_STACK_SIZE]) : 0;
    unsigned possible = (plain->needs & NEEDS_HOST_ATOMICS_VARIANT ? VARIANT_HOST_ATOMICS : 0) |
                        (may_check_atomics(plain, device) ? VARIANT_CHECKED_ATOMICS : 0) |
                        (plain->needs & NEEDS_RAGGED_ROWS_VARIANT ? VARIANT_RAGGED_ROWS : 0);
    for (unsigned variant = 0; variant <= possible && *blocks > 1; variant++) {
        int resident;
        if (variant & ~possible || !(variant | stack))
            continue;
        TRY(kernel_code(function->kernel, device, variant | stack, &code));
        TRY(resident_blocks(code, device, threads, dynamic_shared, &resident));
        *blocks = MIN(*blocks, resident);
    }
    return CUDA_SUCCESS;
}

// Code for one shape of block may take more registers than the general code, for which the answers hold.
CUresult keep_promised_occupancy(struct kernel *kernel, struct device *device, unsigned variant,
                                 const struct launch *launch, struct chosen_code *chosen) {
    const struct code *general;
    TRY(kernel_code(kernel, device, variant, &general));
    if (chosen->code == general || !kernel->on_device[device->ordinal].has_promised_occupancy)
        return CUDA_SUCCESS;
    unsigned threads = launch->block[0] * launch->block[1] * launch->block[2];
    int promised, resident;
    TRY(resident_blocks(general, device, threads, launch->shared_bytes, &promised));
    TRY(resident_blocks(chosen->code, device, threads, launch->shared_bytes, &resident));
    if (resident >= promised)
        return CUDA_SUCCESS;
    int64_t blocks = (int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    if (blocks > resident * device->multiprocessors && blocks <= promised * device->multiprocessors)
        chosen->code = general;
    chosen->blocks_left = NULL;
    return CUDA_SUCCESS;
}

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
