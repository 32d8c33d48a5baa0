#include "pinned_ranges.h"

#include "../context/device_runtime.h"
#include "../core/generation.h"
#include "../core/log.h"

enum { MOST_RANGES = 1 << 16 };

// A range keeps its place, so a running kernel is not misled when its copy is overwritten.
static struct {
    uint64_t count;
    struct pinned_range ranges[MOST_RANGES];
} table;

static uint64_t generation, living;

static struct pinned_range *place_of(CUdeviceptr start) {
    struct pinned_range *range = table.ranges;
    while (range < table.ranges + table.count && range->start != start)
        range++;
    return range;
}

static void set(struct pinned_range *place, struct pinned_range range) {
    *place = range;
    table.count = MAX(table.count, (uint64_t)(place - table.ranges) + 1);
    generation++;
    generations.plans++;
}

CUresult pinned_ranges_add(CUdeviceptr base, size_t size) {
    if (living == MOST_RANGES) {
        say_once("a slot without PCIe atomics allows %d pinned allocations at once", MOST_RANGES);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    living++;
    set(place_of(0), (struct pinned_range){base, size});
    return CUDA_SUCCESS;
}

void pinned_ranges_remove(CUdeviceptr base) {
    living--;
    set(place_of(base), (struct pinned_range){0});
}

bool pinned_ranges_exist(void) {
    return living;
}

CUresult pinned_ranges_upload(struct context *context) {
    struct device_runtime *runtime = &context->runtime;
    if (runtime->pinned_generation == generation)
        return CUDA_SUCCESS;
    uint64_t uploaded = generation;
    TRY(device_runtime_provide_pinned_ranges(context, sizeof table));
    size_t size = sizeof table.count + table.count * sizeof *table.ranges;
    TRY(device_write(context->device, runtime->pinned_ranges, &table, size));
    runtime->pinned_generation = uploaded;
    return CUDA_SUCCESS;
}
