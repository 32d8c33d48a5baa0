#include "occupancy.h"

#include "../core/generation.h"
#include "../module/function_settings.h"
#include "variant.h"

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
        generations.plans++;
    placed->has_promised_occupancy = true;

    TRY(resident_blocks(plain, device, threads, dynamic_shared, blocks));
    unsigned stack = context_variant(plain, context), possible = optional_variants(plain, device);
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
    if (variant & VARIANT_SHARED_IN_GLOBAL)  // It was promised one block.
        return CUDA_SUCCESS;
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
