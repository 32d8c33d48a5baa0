// Stream-ordered pools and virtual memory.
#include "harness.h"

static CUmemLocation device_0 = {CU_MEM_LOCATION_TYPE_DEVICE, 0};

static CUmemoryPool new_pool(size_t limit = 0) {
    CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = device_0;
    properties.maxSize = limit;
    return GET(CUmemoryPool, cuMemPoolCreate(&out, &properties));
}

#define POOL_BYTES(pool, name) GET(cuuint64_t, cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_##name, &out))

CASE(a_pool_reuses_memory_only_in_stream_order) {
    CUstream busy = new_stream(CU_STREAM_NON_BLOCKING), other = new_stream(CU_STREAM_NON_BLOCKING);
    kernel("add");
    Gate gate(busy);
    CUdeviceptr first = GET(CUdeviceptr, cuMemAllocAsync(&out, 1000, busy));
    OK(cuMemFreeAsync(first, busy));
    CHECK(GET(CUdeviceptr, cuMemAllocAsync(&out, 1000, other)) != first);
    CUdeviceptr again = GET(CUdeviceptr, cuMemAllocAsync(&out, 1000, busy));
    CHECK(again == first);
    OK(cuMemsetD32Async(again, 5, 1, busy));
    OK(apply("add", again, 1, busy));
    OK(cuStreamSynchronize(other));
    gate.open();
    OK(cuStreamSynchronize(busy));
    CHECK(download(again, 1) == Ints{6});
    OK(cuMemFree(again));
    FAILS(INVALID_VALUE, cuMemFreeAsync(again, busy));
    OK(cuMemFreeAsync(upload({1}), busy));
}

CASE(a_pool_keeps_memory_up_to_its_threshold) {
    CUmemoryPool pool = new_pool(90 << 20);
    cuuint64_t size = 32 << 20, zero = 0;  // NVIDIA's pools grow in steps of this size.
    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &size));
    CUdeviceptr blocks[3], excess;
    for (CUdeviceptr &block : blocks)
        OK(cuMemAllocFromPoolAsync(&block, size, pool, nullptr));
    FAILS(OUT_OF_MEMORY, cuMemAllocFromPoolAsync(&excess, size, pool, nullptr));
    CHECK(GET(CUmemoryPool, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, blocks[0])) ==
          pool);
    for (CUdeviceptr block : blocks)
        OK(cuMemFreeAsync(block, nullptr));
    CHECK(POOL_BYTES(pool, USED_MEM_CURRENT) == 0 && POOL_BYTES(pool, RESERVED_MEM_CURRENT) == 3 * size);
    OK(cuStreamSynchronize(nullptr));
    CHECK(POOL_BYTES(pool, RESERVED_MEM_CURRENT) == size && POOL_BYTES(pool, USED_MEM_HIGH) == 3 * size);
    OK(cuMemPoolTrimTo(pool, 0));
    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &zero));
    CHECK(POOL_BYTES(pool, RESERVED_MEM_CURRENT) == 0 && POOL_BYTES(pool, USED_MEM_HIGH) == 0);
}

CASE(a_device_has_a_default_and_a_current_pool) {
    CUmemoryPool usual = GET(CUmemoryPool, cuDeviceGetDefaultMemPool(&out, 0)), own = new_pool();
    CHECK(GET(CUmemoryPool, cuMemGetDefaultMemPool(&out, &device_0, CU_MEM_ALLOCATION_TYPE_PINNED)) == usual);
    FAILS(INVALID_VALUE, cuMemPoolDestroy(usual));
    OK(cuDeviceSetMemPool(0, own));
    CHECK(GET(CUmemoryPool, cuMemGetMemPool(&out, &device_0, CU_MEM_ALLOCATION_TYPE_PINNED)) == own);
    OK(cuMemSetMemPool(&device_0, CU_MEM_ALLOCATION_TYPE_PINNED, own));
    CUdeviceptr data = GET(CUdeviceptr, cuMemAllocAsync(&out, 4, nullptr));
    CHECK(POOL_BYTES(own, USED_MEM_CURRENT) == 4);
    OK(cuMemPoolDestroy(own));  // Its allocation lives on.
    CHECK(GET(CUmemoryPool, cuDeviceGetMemPool(&out, 0)) == usual);
    OK(cuMemsetD32(data, 3, 1));
    CHECK(download(data, 1) == Ints{3});
    OK(cuMemFreeAsync(data, nullptr));
}

CASE(pools_hold_pinned_and_managed_memory_too) {
    CUmemLocation host = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
    CUmemoryPool pinned =
        GET(CUmemoryPool, cuMemGetDefaultMemPool(&out, &host, CU_MEM_ALLOCATION_TYPE_PINNED));
    CUmemoryPool managed =
        GET(CUmemoryPool, cuMemGetMemPool(&out, &device_0, CU_MEM_ALLOCATION_TYPE_MANAGED));
    CUmemAccessDesc access = {device_0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    OK(cuMemPoolSetAccess(pinned, &access, 1));
    FAILS(INVALID_VALUE, cuDeviceSetMemPool(0, pinned));
    for (CUmemoryPool pool : {pinned, managed}) {
        CUdeviceptr data = GET(CUdeviceptr, cuMemAllocFromPoolAsync(&out, 4, pool, nullptr));
        OK(cuStreamSynchronize(nullptr));
        *(int *)data = 4;
        OK(apply("add", data, 1));
        OK(cuStreamSynchronize(nullptr));
        CHECK(*(int *)data == 5 && POOL_BYTES(pool, USED_MEM_CURRENT) >= 4);
        CHECK(GET(int, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_IS_MANAGED, data)) ==
              (pool == managed));
        OK(cuMemFree(data));
    }
}

CASE(two_devices_share_a_pool_on_request) {
    CUmemoryPool pool = new_pool();
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 1}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CHECK(GET(CUmemAccess_flags, cuMemPoolGetAccess(&out, pool, &access.location)) ==
          CU_MEM_ACCESS_FLAGS_PROT_NONE);
    if (!devices_are_peers())
        return FAILS(INVALID_DEVICE, cuMemPoolSetAccess(pool, &access, 1));
    OK(cuMemPoolSetAccess(pool, &access, 1));
    CHECK(GET(CUmemAccess_flags, cuMemPoolGetAccess(&out, pool, &access.location)) == access.flags);
    new_context(1);
    CUdeviceptr data = GET(CUdeviceptr, cuMemAllocFromPoolAsync(&out, 4, pool, nullptr));
    OK(cuMemsetD32(data, 1, 1));
    OK(apply("add", data, 1));
    CHECK(download(data, 1) == Ints{2});
    OK(cuMemFreeAsync(data, nullptr));
}

CASE(two_devices_each_make_the_hosts_pool_shrink) {
    CUmemLocation host = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
    CUmemoryPool pool = GET(CUmemoryPool, cuMemGetDefaultMemPool(&out, &host, CU_MEM_ALLOCATION_TYPE_PINNED));
    CUstream first = GET(CUstream, cuStreamCreate(&out, CU_STREAM_NON_BLOCKING));
    new_context(1);
    CUdeviceptr data = GET(CUdeviceptr, cuMemAllocFromPoolAsync(&out, 4, pool, nullptr));
    OK(cuMemFreeAsync(data, nullptr));
    Gate gate(first);
    OK(cuCtxSynchronize());  // It must not wait for the first device.
    gate.open();
    while (cuStreamQuery(first) == CUDA_ERROR_NOT_READY) {
    }
    CHECK(POOL_BYTES(pool, RESERVED_MEM_CURRENT) > 0);
    OK(cuCtxSynchronize());
    CHECK(POOL_BYTES(pool, RESERVED_MEM_CURRENT) == 0);
}

CASE(physical_memory_is_mapped_into_a_reserved_range) {
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = device_0;
    size_t size;
    CUresult offered = cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    if (offered == CUDA_ERROR_NOT_SUPPORTED && !strcmp(getenv("REDWARP_GPU"), "amd")) {  // As on ROCm 6.0.
        CHECK(!GET(int,
                   cuDeviceGetAttribute(&out, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0)));
        return;
    }
    OK(offered);
    // More than ROCm can reserve on most machines, since it counts against their memory. The sanitizers,
    // which run on the software GPU, would have to shadow it all.
    size_t vast = (strcmp(getenv("REDWARP_GPU"), "amd") ? 1ul : 256ul) << 30;
    CUdeviceptr start = GET(CUdeviceptr, cuMemAddressReserve(&out, vast, 0, 0, 0));
    auto first = GET(CUmemGenericAllocationHandle, cuMemCreate(&out, size, &properties, 0));
    OK(cuMemMap(start, size, 0, first, 0));
    OK(cuMemUnmap(start, size));
    OK(cuMemRelease(first));
    OK(cuMemAddressFree(start, vast));

    CUdeviceptr range = GET(CUdeviceptr, cuMemAddressReserve(&out, 3 * size, 0, 0, 0));
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    CUmemGenericAllocationHandle parts[2];
    for (int i = 0; i < 2; i++) {
        OK(cuMemCreate(&parts[i], size, &properties, 0));
        OK(cuMemMap(range + i * size, size, 0, parts[i], 0));
    }
    FAILS(INVALID_VALUE, cuMemMap(range, size, 0, parts[1], 0));
    FAILS(INVALID_VALUE, cuMemMap(range + 3 * size, size, 0, parts[1], 0));
    CHECK(GET(CUmemAllocationProp, cuMemGetAllocationPropertiesFromHandle(&out, parts[0])).type ==
          properties.type);
    CUmemAccessDesc access = {device_0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CHECK(GET(unsigned long long, cuMemGetAccess(&out, &device_0, range)) == CU_MEM_ACCESS_FLAGS_PROT_NONE);
    OK(cuMemSetAccess(range, 2 * size, &access, 1));
    CHECK(GET(unsigned long long, cuMemGetAccess(&out, &device_0, range + size)) == access.flags);

    CUdeviceptr across_the_seam = range + size - 4;
    OK(cuMemsetD32(across_the_seam, 20, 2));
    OK(launch(kernel("add"), {1, 2}, nullptr, across_the_seam, 2, 1));
    CHECK(download(across_the_seam, 2) == Ints{21, 21});
    FAILS(INVALID_VALUE, cuMemsetD32(range + 2 * size - 4, 0, 2));

    OK(cuMemRelease(parts[1]));  // Its mapping keeps it.
    CHECK(GET(CUmemGenericAllocationHandle, cuMemRetainAllocationHandle(&out, (void *)(range + size))) ==
          parts[1]);
    FAILS(INVALID_VALUE, cuMemAddressFree(range, 3 * size));
    OK(cuMemUnmap(range, 2 * size));
    OK(cuMemMap(range, size, 0, parts[1], 0));
    OK(cuMemSetAccess(range, size, &access, 1));
    CHECK(download(range, 1) == Ints{21});
    OK(cuMemUnmap(range, size));
    OK(cuMemRelease(parts[0]));
    OK(cuMemRelease(parts[1]));
    FAILS(INVALID_VALUE, cuMemRelease(parts[1]));
    OK(cuMemAddressFree(range, 3 * size));
}
