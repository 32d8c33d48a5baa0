// Which variant of a kernel a launch needs. `plain` is the code without any flag, which says what matters.
#pragma once

#include "../module/kernel.h"
#include "../stream/operation.h"

// The flags that may be set or not, by the launch's block and the memory that the program holds by then.
unsigned optional_variants(const struct code *plain, const struct device *device);
// The flags that every launch in the context has.
unsigned context_variant(const struct code *plain, const struct context *context);
// All the flags of one launch.
unsigned choose_variant(const struct launch *launch, const struct code *plain, const struct context *context);
// The most blocks along x that need no VARIANT_LARGE_GRID.
uint32_t largest_small_grid(uint32_t block_x);
