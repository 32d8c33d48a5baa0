// Advice, prefetches and queries for managed memory.
#include "../../memory/advice.h"
#include "../../stream/operation.h"
#include "../../transfer/migration.h"
#include "../entry_points.h"

static CUresult find_managed(CUdeviceptr address, size_t size, struct allocation **allocation) {
    *allocation = allocation_at(address);
    REQUIRE(*allocation && (*allocation)->kind == MEMORY_MANAGED && allocation_covers(address, size));
    return CUDA_SUCCESS;
}

static CUresult find_pages(CUdeviceptr address, size_t size, struct pages *pages) {
    REQUIRE(size);
    struct allocation *allocation;
    TRY(find_managed(address, size, &allocation));
    return advice_pages(allocation, address, size, pages);
}

static CUmemLocation location_of(CUdevice ordinal) {
    return (CUmemLocation){ordinal == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE,
                           ordinal};
}

static CUresult encode_location(CUmemLocation location, int8_t *code) {
    REQUIRE(location.type >= CU_MEM_LOCATION_TYPE_DEVICE &&
            location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    struct device *device = NULL;
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        TRY(device_find(location.id, &device));
    *code = (device ? device->ordinal : CU_DEVICE_CPU) - CU_DEVICE_INVALID;
    return CUDA_SUCCESS;
}

static const struct device *device_at(int8_t place) {
    return place + CU_DEVICE_INVALID >= 0 ? &devices[place + CU_DEVICE_INVALID] : NULL;
}

// HIP's prefetch would keep the calling thread until the stream's earlier work is done.
static CUresult run_prefetch(const struct operation *operation, struct stream *stream) {
    if (host_work_needs_script(stream))
        return operation_run_later(operation, stream);
    return migration_prefetch(operation->prefetch.address, operation->prefetch.size,
                              operation->prefetch.place, stream->hip);
}

static const struct operation_kind prefetch_kind = {CU_GRAPH_NODE_TYPE_EMPTY, "prefetch",
                                                    .run = run_prefetch};

CUresult api_cuMemAdvise_v2(CUdeviceptr address, size_t size, int advice, CUmemLocation location) {
    REQUIRE(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
    int8_t place = 0;
    if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY)
        TRY(encode_location(location, &place));
    struct pages pages;
    TRY(find_pages(address, size, &pages));
    advice_apply(pages, advice, place);
    struct allocation *allocation = allocation_at(address);
    if (allocation->migrates)
        migration_advise(allocation, address, size, advice, device_at(place));
    return CUDA_SUCCESS;
}

CUresult api_cuMemAdvise(CUdeviceptr address, size_t size, int advice, CUdevice ordinal) {
    return api_cuMemAdvise_v2(address, size, advice, location_of(ordinal));
}

CUresult api_cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                                   CUstream handle) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(flags == 0);
    int8_t place;
    TRY(encode_location(location, &place));
    struct pages pages;
    TRY(find_pages(address, size, &pages));
    for (struct page_advice *page = pages.first; page < pages.end; page++)
        page->prefetched = place;
    struct allocation *allocation = allocation_at(address);
    if (!allocation->migrates || stream->capture)
        return CUDA_SUCCESS;
    migration_note_prefetch(allocation);
    return run_prefetch(&(struct operation){&prefetch_kind, .prefetch = {address, size, device_at(place)}},
                        stream);
}

CUresult api_cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice ordinal, CUstream stream) {
    return api_cuMemPrefetchAsync_v2(address, size, location_of(ordinal), 0, stream);
}

// Location i serves the ranges from starts[i] up to the next start.
CUresult api_cuMemPrefetchBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
                                     CUmemLocation *locations, size_t *starts, size_t location_count,
                                     uint64_t flags, CUstream stream) {
    REQUIRE(addresses && sizes && locations && starts && flags == 0);
    REQUIRE(location_count && location_count <= count && starts[0] == 0);
    for (size_t i = 0, location = 0; i < count; i++) {
        if (location + 1 < location_count && starts[location + 1] <= i)
            location++;
        TRY(api_cuMemPrefetchAsync_v2(addresses[i], sizes[i], locations[location], 0, stream));
    }
    return CUDA_SUCCESS;
}

// Discarded contents are indeterminate, so keeping them is right.
CUresult api_cuMemDiscardBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count, uint64_t flags,
                                    CUstream handle) {
    REQUIRE(addresses && sizes && count && flags == 0);
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    struct allocation *allocation;
    for (size_t i = 0; i < count; i++)
        TRY(find_managed(addresses[i], sizes[i], &allocation));
    return CUDA_SUCCESS;
}

CUresult api_cuMemDiscardAndPrefetchBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
                                               CUmemLocation *locations, size_t *starts,
                                               size_t location_count, uint64_t flags, CUstream stream) {
    return api_cuMemPrefetchBatchAsync(addresses, sizes, count, locations, starts, location_count, flags,
                                       stream);
}

// The host and all streams may use managed memory at any time, whatever it is attached to.
CUresult api_cuStreamAttachMemAsync(CUstream handle, CUdeviceptr address, size_t size, unsigned flags) {
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST || flags == CU_MEM_ATTACH_SINGLE);
    REQUIRE(flags != CU_MEM_ATTACH_SINGLE || !stream_is_legacy(stream));
    struct allocation *allocation;
    TRY(find_managed(address, size, &allocation));
    REQUIRE(address == allocation->base && (size == 0 || size == allocation->size));
    return CUDA_SUCCESS;
}

static int location_type(int8_t place) {
    return place ? location_of(place + CU_DEVICE_INVALID).type : CU_MEM_LOCATION_TYPE_INVALID;
}

CUresult api_cuMemRangeGetAttribute(void *data, size_t data_size, int attribute, CUdeviceptr address,
                                    size_t size) {
    int *values = data;
    bool is_list = attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
    REQUIRE(data && (is_list ? data_size && data_size % sizeof *values == 0 : data_size == sizeof *values));
    struct pages pages;
    TRY(find_pages(address, size, &pages));
    struct page_advice advice = common_advice(pages);
    switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: *values = advice.read_mostly; break;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: *values = advice.preferred + CU_DEVICE_INVALID; break;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: *values = location_type(advice.preferred); break;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID:
        *values = advice.prefetched + CU_DEVICE_INVALID;
        break;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE:
        *values = location_type(advice.prefetched);
        break;
    case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY:
        for (size_t i = 0; i < data_size / sizeof *values; i++) {
            values[i] = (advice.accessed_by ? __builtin_ctzll(advice.accessed_by) : 0) + CU_DEVICE_INVALID;
            advice.accessed_by &= advice.accessed_by - 1;
        }
        break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult api_cuMemRangeGetAttributes(void **data, size_t *data_sizes, int *attributes, size_t count,
                                     CUdeviceptr address, size_t size) {
    REQUIRE(data && data_sizes && attributes && count);
    for (size_t i = 0; i < count; i++)
        TRY(api_cuMemRangeGetAttribute(data[i], data_sizes[i], attributes[i], address, size));
    return CUDA_SUCCESS;
}
