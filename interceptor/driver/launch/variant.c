#include "variant.h"

#include "../memory/allocation.h"
#include "../memory/pinned_ranges.h"

unsigned optional_variants(const struct code *plain, const struct device *device) {
    bool may_check_atomics = plain->needs & NEEDS_CHECKED_ATOMICS_VARIANT && !device->has_host_atomics;
    return (plain->needs & NEEDS_HOST_ATOMICS_VARIANT ? VARIANT_HOST_ATOMICS : 0) |
           (may_check_atomics ? VARIANT_CHECKED_ATOMICS : 0) |
           (plain->needs & NEEDS_RAGGED_ROWS_VARIANT ? VARIANT_RAGGED_ROWS : 0);
}

unsigned context_variant(const struct code *plain, const struct context *context) {
    unsigned doublings = 0;
    while ((uint64_t)DEFAULT_STACK_BYTES << doublings < context->limits[CU_LIMIT_STACK_SIZE])
        doublings++;
    return plain->needs & NEEDS_STACK_VARIANT ? doublings * VARIANT_STACK_TIMES_2 : 0;
}

unsigned choose_variant(const struct launch *launch, const struct code *plain,
                        const struct context *context) {
    unsigned called_for = (host_allocation_count ? VARIANT_HOST_ATOMICS : 0) |
                          (pinned_ranges_exist() ? VARIANT_CHECKED_ATOMICS : 0) |
                          (launch->block[0] % WARP_SIZE ? VARIANT_RAGGED_ROWS : 0);
    return (called_for & optional_variants(plain, context->device)) | context_variant(plain, context) |
           (launch->grid[0] > largest_small_grid(launch->block[0]) ? VARIANT_LARGE_GRID : 0) |
           (exceeds_lds(plain, context->device, launch->shared_bytes) ? VARIANT_SHARED_IN_GLOBAL : 0);
}

uint32_t largest_small_grid(uint32_t block_x) {
    return MIN(SMALL_GRID_BLOCKS, SMALL_GRID_THREADS / block_x);
}
