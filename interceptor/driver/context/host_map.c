#include "host_map.h"

#include "../core/generation.h"
#include "device_runtime.h"

static uint32_t holders[HOST_MAP_BYTES];
static uint8_t map[HOST_MAP_BYTES];
// The span only grows, for as long as there is any such memory.
static uint64_t living, first_page, last_page;

static CUresult upload(size_t first, size_t end) {
    CUresult result = CUDA_SUCCESS;
    struct context *context;
    LIST_FOREACH(context, &contexts, in_process) {
        CUdeviceptr copy = context->runtime.host_map;
        if (copy && !context->sticky_error)
            result = device_write(context->device, copy + first, map + first, end - first) ?: result;
    }
    return result;
}

static CUresult count_holders(CUdeviceptr base, size_t size, int change) {
    size_t first = HOST_MAP_BYTES, end = 0;
    for (uint64_t granule = base / HOST_MAP_GRANULE; granule * HOST_MAP_GRANULE < base + size; granule++) {
        size_t place = granule % HOST_MAP_BYTES;
        bool is_held = holders[place] += change;
        if (map[place] != is_held) {
            map[place] = is_held;
            first = MIN(first, place);
            end = MAX(end, place + 1);
        }
    }
    living += change;
    return end ? upload(first, end) : CUDA_SUCCESS;
}

CUresult host_map_add(CUdeviceptr base, size_t size) {
    uint64_t first = base / HOST_SPAN_PAGE, last = (base + size - 1) / HOST_SPAN_PAGE;
    if (!living || first < first_page || last > last_page) {
        first_page = living ? MIN(first_page, first) : first;
        last_page = living ? MAX(last_page, last) : last;
        generations.plans++;
    }
    CUresult result = count_holders(base, size, 1);
    if (result)
        host_map_remove(base, size);
    return result;
}

void host_map_remove(CUdeviceptr base, size_t size) {
    count_holders(base, size, -1);
}

CUresult host_map_provide(struct context *context, struct trailer *trailer) {
    trailer->host_page = first_page;
    trailer->host_span = MIN(last_page - first_page, UINT32_MAX);
    return context->runtime.host_map ? CUDA_SUCCESS : device_runtime_provide_host_map(context, map);
}
