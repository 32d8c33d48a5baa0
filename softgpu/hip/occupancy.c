// HIP 7's estimate of how many blocks a multiprocessor holds. The machine has its own count of what fits.
#include "module.h"

#define GCN_SGPRS_PER_SIMD 800
#define SGPR_GRANULE 16

// Counted for waves of 32, as a target's registers are. From RDNA 2 on, the real granules are larger.
static unsigned vgpr_granule(const struct target *target) { return has_unified_registers(target) ? 16 : 8; }

static unsigned waves_per_simd(const struct target *target, const struct kernel_metadata *kernel) {
    unsigned waves = is_gcn(target) ? 8 : 16, vgprs = kernel->vgprs * kernel->wave_size / 32;
    if (vgprs)
        waves = MIN(waves, target->vgprs_per_simd / round_up(vgprs, vgpr_granule(target)));
    if (kernel->sgprs && is_gcn(target))
        waves = MIN(waves, GCN_SGPRS_PER_SIMD / round_up(kernel->sgprs, SGPR_GRANULE));
    return waves;
}

HIP_FUNCTION(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
             (int *blocks, struct function *function, int threads, size_t shared_bytes),
             (blocks, function, threads, shared_bytes)) {
    REQUIRE(blocks && threads > 0 && is_handle(HANDLE_FUNCTION, function), hipErrorInvalidValue);
    const struct target *target = function->module->device->target;
    const struct kernel_metadata *kernel = function->metadata;
    REQUIRE(kernel->wave_size, hipErrorInvalidValue);
    unsigned units = kernel->uses_wgp_mode ? 1 : units_per_multiprocessor(target);
    unsigned simds = SIMDS_PER_MULTIPROCESSOR / units;
    u64 lds_bytes = kernel->lds_bytes + MIN(shared_bytes, UINT32_MAX);
    u64 lanes = simds * waves_per_simd(target, kernel) * kernel->wave_size;
    *blocks = threads <= MAX_BLOCK_THREADS ? lanes / round_up(threads, kernel->wave_size) : 0;
    if (lds_bytes) // On RDNA it counts the LDS of only one of the two compute units.
        *blocks = MIN((u64)*blocks, target->lds_bytes / lds_bytes);
    return hipSuccess;
}
