// Allocations, pointers, copies and fills.
#include <numeric>

#include "harness.h"

static Ints counting(int count) {
    Ints values(count);
    std::iota(values.begin(), values.end(), 0);
    return values;
}

#define POINTER(Type, name, address)                                                                         \
    GET(Type, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_##name, (CUdeviceptr)(address)))

CASE(only_whole_live_allocations_can_be_freed) {
    CUdeviceptr data = upload(counting(64)), base, none;
    size_t size;
    CHECK(data % 256 == 0);
    OK(cuMemGetAddressRange(&base, &size, data + 100));
    CHECK(base == data && size == 256);
    FAILS(INVALID_VALUE, cuMemAlloc(&none, 0));
    FAILS(INVALID_VALUE, cuMemFree(data + 4));
    FAILS(INVALID_VALUE, cuMemFreeHost((void *)data));
    FAILS(INVALID_VALUE, cuMemFree((CUdeviceptr)new_pinned(1)));
    OK(cuMemFree(0));
    OK(cuMemFree(data));
    FAILS(INVALID_VALUE, cuMemFree(data));
    FAILS(NOT_FOUND, cuMemGetAddressRange(&base, &size, data));
}

CASE(running_out_of_memory_can_be_recovered_from) {
    size_t third = GET(size_t, cuMemGetInfo(&out, nullptr)) / 3 + (1 << 20);
    CUdeviceptr first = GET(CUdeviceptr, cuMemAlloc(&out, third)), more;
    OK(cuMemAlloc(&more, third));
    FAILS(OUT_OF_MEMORY, cuMemAlloc(&more, third));
    FAILS(OUT_OF_MEMORY, cuMemAllocAsync(&more, third, nullptr));
    FAILS(OUT_OF_MEMORY, cuMemAlloc(&more, SIZE_MAX));
    FAILS(OUT_OF_MEMORY, cuMemAllocManaged(&more, SIZE_MAX, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemFree(first));
    OK(cuMemAllocAsync(&more, third, nullptr));
    OK(cuMemFreeAsync(more, nullptr));
    OK(cuMemAlloc(&more, third));  // The pool has to give its spare block up.
    CHECK(download(upload({4}), 1) == Ints{4});
}

CASE(copies_go_in_every_direction) {
    CUdeviceptr a = upload(counting(4)), b = upload({0, 0, 0, 0});
    int *pinned = new_pinned(4);
    Ints pageable(4), other(4);
    OK(cuMemcpyDtoD(b, a, 16));
    OK(cuMemcpy((CUdeviceptr)pageable.data(), b, 16));
    OK(cuMemcpy((CUdeviceptr)other.data(), (CUdeviceptr)pageable.data(), 16));
    CHECK(other == counting(4));
    CUstream stream = new_stream();
    pinned[0] = 9;
    OK(cuMemcpyHtoDAsync(a, pinned, 4, stream));
    OK(cuMemcpyDtoDAsync(b + 12, a, 4, stream));
    OK(cuMemcpyAsync(b + 4, a, 4, stream));
    OK(cuMemcpyDtoHAsync(pageable.data(), b, 16, stream));
    CHECK(pageable == Ints{0, 9, 2, 9});  // A copy to pageable memory has ended when it returns.
}

CASE(a_small_upload_from_pageable_memory_does_not_wait_for_its_stream) {
    CUdeviceptr data = upload(Ints(20));
    CUstream stream = new_stream();
    for (int half = 0; half < 2; half++) {
        Gate gate(stream);
        for (int i = 10 * half; i < 10 * half + 10; i++)
            OK(cuMemcpyHtoDAsync(data + 4 * i, &i, 4, stream));
        gate.open();
        OK(cuStreamSynchronize(stream));
    }
    CHECK(download(data, 20) == counting(20));
}

CASE(a_small_pageable_rectangle_is_read_at_once_and_does_not_wait) {
    CUdeviceptr data = upload(Ints(4));
    CUstream stream = new_stream();
    Ints source = counting(6);
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = source.data(), copy.srcPitch = 12;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE, copy.dstDevice = data, copy.dstPitch = 8;
    copy.WidthInBytes = 8, copy.Height = 2;
    Gate gate(stream);
    OK(cuMemcpy2DAsync(&copy, stream));
    source.assign(6, -1);
    gate.open();
    CHECK(download(data, 4) == Ints{0, 1, 3, 4});
}

CASE(filling_and_copying_managed_memory_does_not_wait_for_its_stream) {
    CUdeviceptr data = GET(CUdeviceptr, cuMemAllocManaged(&out, 16, CU_MEM_ATTACH_GLOBAL));
    CUstream stream = new_stream();
    kernel("add");
    Gate gate(stream);
    OK(cuMemsetD32Async(data, 7, 4, stream));
    OK(apply("add", data, 1, stream));
    OK(cuMemcpyAsync(data + 8, data, 8, stream));
    OK(apply("add", data + 8, 1, stream));
    gate.open();
    CHECK(download(data, 4) == Ints{8, 7, 9, 7});
}

CASE(filling_managed_memory_does_not_wait_for_the_legacy_stream) {
    CUdeviceptr data = GET(CUdeviceptr, cuMemAllocManaged(&out, 4, CU_MEM_ATTACH_GLOBAL));
    CUstream stream = new_stream();
    Gate gate(CU_STREAM_LEGACY);
    OK(cuMemsetD32Async(data, 3, 1, CU_STREAM_LEGACY));
    OK(cuMemsetD32Async(data, 7, 1, stream));
    gate.open();
    CHECK(download(data, 1) == Ints{7});
}

CASE(a_copy_outside_an_allocation_is_an_error_that_passes) {
    // ROCm keeps a small block that is freed, and through a large BAR the host can then read it like its own.
    CUdeviceptr data = upload(counting(4)), freed = GET(CUdeviceptr, cuMemAlloc(&out, 64 << 20));
    OK(cuMemFree(freed));
    int host[8] = {};
    FAILS(INVALID_VALUE, cuMemcpyHtoD(data, host, 17));
    FAILS(INVALID_VALUE, cuMemcpyDtoH(host, data + 12, 8));
    FAILS(INVALID_VALUE, cuMemcpyDtoH(host, data, SIZE_MAX));
    ON_REDWARP(FAILS(INVALID_VALUE, cuMemcpyDtoH(nullptr, data, 4)));
    FAILS(INVALID_VALUE, cuMemcpyDtoH(host, freed, 4));
    ON_REDWARP(FAILS(INVALID_VALUE, cuMemcpy((CUdeviceptr)host, freed, 4)));
    FAILS(INVALID_VALUE, cuMemcpyHtoD((CUdeviceptr)host, host + 4, 4));
    FAILS(INVALID_VALUE, cuMemsetD32(data, 0, 5));
    FAILS(INVALID_VALUE, cuMemsetD32(data + 2, 0, 1));
    FAILS(INVALID_VALUE, cuMemsetD8((CUdeviceptr)host, 0, 1));
    OK(cuMemcpyHtoD(0, nullptr, 0));
    CHECK(download(data, 4) == counting(4));
}

CASE(rectangles_are_copied_with_their_pitches) {
    size_t pitch;
    CUdeviceptr image = GET(CUdeviceptr, cuMemAllocPitch(&out, &pitch, 12, 3, 4));
    CHECK(pitch >= 12 && pitch % 512 == 0);
    Ints source = counting(20), corner(4), column(3);  // The source has five columns.
    CUDA_MEMCPY2D in = {}, out = {};
    in.srcMemoryType = CU_MEMORYTYPE_HOST, in.srcHost = source.data(), in.srcPitch = 20;
    in.srcXInBytes = 4, in.srcY = 1;
    in.dstMemoryType = CU_MEMORYTYPE_DEVICE, in.dstDevice = image, in.dstPitch = pitch;
    in.WidthInBytes = 12, in.Height = 3;
    OK(cuMemcpy2D(&in));
    out.srcMemoryType = CU_MEMORYTYPE_DEVICE, out.srcDevice = image, out.srcPitch = pitch;
    out.dstMemoryType = CU_MEMORYTYPE_HOST, out.dstHost = column.data(), out.dstPitch = 4;
    out.WidthInBytes = 4, out.Height = 3;
    OK(cuMemcpy2DUnaligned(&out));
    CHECK(column == Ints{6, 11, 16});
    out.srcXInBytes = 4, out.srcY = 1, out.WidthInBytes = out.dstPitch = 8, out.Height = 2;
    out.dstHost = corner.data();
    OK(cuMemcpy2DAsync(&out, nullptr));
    CHECK(corner == Ints{12, 13, 17, 18});
    out.Height = 3;
    FAILS(INVALID_VALUE, cuMemcpy2D(&out));
    out.Height = 2, out.dstPitch = 4;
    FAILS(INVALID_VALUE, cuMemcpy2D(&out));
}

CASE(boxes_are_copied_layer_by_layer) {
    CUdeviceptr cube = upload(counting(27));
    Ints box(8);
    CUDA_MEMCPY3D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE, copy.srcDevice = cube, copy.srcPitch = 12, copy.srcHeight = 3;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST, copy.dstHost = box.data(), copy.dstPitch = 8, copy.dstHeight = 2;
    copy.WidthInBytes = 8, copy.Height = copy.Depth = 2;
    OK(cuMemcpy3D(&copy));
    CHECK(box == Ints{0, 1, 3, 4, 9, 10, 12, 13});
    copy.srcXInBytes = 4, copy.srcY = copy.srcZ = 1;
    OK(cuMemcpy3DAsync(&copy, nullptr));
    CHECK(box == Ints{13, 14, 16, 17, 22, 23, 25, 26});
    copy.srcZ = 2;
    FAILS(INVALID_VALUE, cuMemcpy3D(&copy));
}

CASE(copies_come_in_batches) {
    CUdeviceptr source = upload(counting(6)), target = upload(Ints(4));
    CUstream stream = new_stream();
    CUdeviceptr to[] = {target, target + 8}, from[] = {source + 16, source + 4};
    size_t sizes[] = {8, 8}, start = 0, failed;
    CUmemcpyAttributes attributes = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    OK(cuMemcpyBatchAsync(to, from, sizes, 2, &attributes, &start, 1, stream));
    CHECK(download(target, 4) == Ints{4, 5, 1, 2});
    sizes[1] = 12;
    FAILS(INVALID_VALUE,
          OLD(cuMemcpyBatchAsync, 12080, to, from, sizes, 2ul, &attributes, &start, 1ul, &failed, stream));
    CHECK(failed == 1);

    CUDA_MEMCPY3D_BATCH_OP box = {};
    box.src.type = box.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
    box.src.op.ptr.ptr = source, box.src.op.ptr.rowLength = 12, box.dst.op.ptr.ptr = target;
    box.extent = {8, 2, 1}, box.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    OK(cuMemcpy3DBatchAsync(1, &box, 0, stream));
    CHECK(download(target, 4) == Ints{0, 1, 3, 4});
    box.extent.height = 3;
    FAILS(INVALID_VALUE, OLD(cuMemcpy3DBatchAsync, 12080, 1ul, &box, &failed, 0ull, stream));
    ON_REDWARP(CHECK(failed == 0));
}

CASE(fills_write_elements_of_each_size) {
    CUdeviceptr data = upload(Ints(6));
    OK(cuMemsetD8(data, 0x11, 3));
    OK(cuMemsetD16(data + 4, 0x2233, 2));
    OK(cuMemsetD32(data + 8, 0x44556677, 1));
    OK(cuMemsetD8Async(data + 13, 0x12, 1, nullptr));
    OK(cuMemsetD16Async(data + 18, 0x3456, 1, nullptr));
    OK(cuMemsetD32Async(data + 20, 9, 1, nullptr));
    CHECK(download(data, 6) == Ints{0x111111, 0x22332233, 0x44556677, 0x1200, 0x34560000, 9});
    int *pinned = new_pinned(1);
    OK(cuMemsetD32((CUdeviceptr)pinned, 8, 1));
    CHECK(*pinned == 8);
}

CASE(fills_cover_rectangles) {
    CUdeviceptr data = upload(Ints(12));  // Two rows of six.
    OK(cuMemsetD2D8(data, 24, 1, 2, 2));
    OK(cuMemsetD2D16(data + 4, 24, 2, 1, 2));
    OK(cuMemsetD2D32(data + 8, 24, 3, 1, 2));
    OK(cuMemsetD2D8Async(data + 12, 24, 4, 1, 2, nullptr));
    OK(cuMemsetD2D16Async(data + 16, 24, 5, 1, 2, nullptr));
    OK(cuMemsetD2D32Async(data + 20, 24, 6, 1, 1, nullptr));
    CHECK(download(data, 12) == Ints{0x101, 2, 3, 4, 5, 6, 0x101, 2, 3, 4, 5, 0});
    FAILS(INVALID_VALUE, cuMemsetD2D32(data, 24, 0, 1, 3));
}

CASE(kernels_use_pinned_memory_in_place) {
    int *pinned =
        (int *)GET(void *, cuMemHostAlloc(&out, 8, CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_PORTABLE));
    CHECK(GET(unsigned, cuMemHostGetFlags(&out, pinned)) ==
          (CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_PORTABLE));
    pinned[1] = 4;
    OK(apply("add", GET(CUdeviceptr, cuMemHostGetDevicePointer(&out, pinned + 1, 0)), 3));
    OK(cuCtxSynchronize());
    CHECK(pinned[1] == 7);
    CHECK(POINTER(int, MEMORY_TYPE, pinned) == CU_MEMORYTYPE_HOST);
    OK(cuMemFreeHost(pinned));
    FAILS(INVALID_VALUE, cuMemFreeHost(pinned));
}

CASE(kernels_use_registered_memory_at_its_device_address) {
    Ints values = counting(4096);
    OK(cuMemHostRegister(values.data(), 4 * 4096, CU_MEMHOSTREGISTER_DEVICEMAP));
    FAILS(HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(&values[100], 4, 0));
    CUdeviceptr address = GET(CUdeviceptr, cuMemHostGetDevicePointer(&out, &values[2000], 0));
    CHECK(POINTER(void *, HOST_POINTER, address) == &values[2000]);
    OK(apply("add", address, 1));
    OK(cuMemsetD32((CUdeviceptr)&values[1], 9, 1));
    CHECK(values[2000] == 2001 && values[1] == 9 && download(address, 1) == Ints{2001});
    OK(cuMemHostUnregister(values.data()));
    FAILS(HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(values.data()));
}

CASE(atomics_work_on_managed_memory) {
    CUdeviceptr on_device = upload({0});
    OK(launch(kernel("keep_largest"), {1, 50}, nullptr, on_device));
    int *managed = (int *)GET(CUdeviceptr, cuMemAllocManaged(&out, 4, CU_MEM_ATTACH_GLOBAL));
    *managed = 0;
    CUstream stream = new_stream();
    OK(cuStreamAttachMemAsync(stream, (CUdeviceptr)managed, 0, CU_MEM_ATTACH_SINGLE));
    OK(launch(kernel("keep_largest"), {1, 50}, stream, managed));
    OK(cuStreamSynchronize(stream));
    CHECK(*managed == 49 && download(on_device, 1) == Ints{49});
    CHECK(POINTER(int, IS_MANAGED, managed) && !POINTER(int, IS_MANAGED, on_device));
    OK(cuMemFree((CUdeviceptr)managed));
}

CASE(advice_about_managed_memory_is_remembered_by_page) {
    const size_t page = 4096;
    CUdeviceptr data = GET(CUdeviceptr, cuMemAllocManaged(&out, 2 * page, CU_MEM_ATTACH_GLOBAL));
    auto range = [&](CUmem_range_attribute which, size_t size) {
        return GET(int, cuMemRangeGetAttribute(&out, 4, which, data, size));
    };
    CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0}, host = {CU_MEM_LOCATION_TYPE_HOST};
    OK(cuMemAdvise(data, page, CU_MEM_ADVISE_SET_READ_MOSTLY, device));
    CHECK(range(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, page) &&
          !range(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 2 * page));
    OK(OLD(cuMemAdvise, 8000, data, page, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU));
    CHECK(range(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, page) == CU_DEVICE_CPU);
    CHECK(range(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 2 * page) == CU_DEVICE_INVALID);

    size_t size = 2 * page, start = 0;
    auto prefetched_to = [&] { return range(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, size); };
    CUstream stream = new_stream();
    OK(cuMemPrefetchAsync(data, size, device, 0, stream));
    CHECK(prefetched_to() == 0);
    OK(OLD(cuMemPrefetchAsync, 8000, data, size, CU_DEVICE_CPU, stream));
    CHECK(prefetched_to() == CU_DEVICE_CPU);
    OK(cuMemPrefetchBatchAsync(&data, &size, 1, &device, &start, 1, 0, stream));
    OK(cuMemDiscardBatchAsync(&data, &size, 1, 0, stream));
    CHECK(prefetched_to() == 0);
    OK(cuMemDiscardAndPrefetchBatchAsync(&data, &size, 1, &host, &start, 1, 0, stream));
    CHECK(prefetched_to() == CU_DEVICE_CPU);

    OK(cuMemAdvise(data, size, CU_MEM_ADVISE_SET_ACCESSED_BY, device));
    Ints accessors(2);
    void *results = accessors.data();
    size_t result_size = 8;
    CUmem_range_attribute which = CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
    OK(cuMemRangeGetAttributes(&results, &result_size, &which, 1, data, size));
    CHECK(accessors == Ints{0, CU_DEVICE_INVALID});
    FAILS(INVALID_VALUE, cuMemPrefetchAsync(upload({0}), 4, device, 0, stream));
}

CASE(a_pointer_tells_what_it_points_to) {
    CUdeviceptr data = upload(Ints(8)), other = upload({0});
    CHECK(POINTER(CUcontext, CONTEXT, data + 4) == current_context());
    CHECK(POINTER(int, MEMORY_TYPE, data) == CU_MEMORYTYPE_DEVICE);
    CHECK(POINTER(CUdeviceptr, DEVICE_POINTER, data + 4) == data + 4);
    CHECK(POINTER(CUdeviceptr, RANGE_START_ADDR, data + 4) == data &&
          POINTER(size_t, RANGE_SIZE, data) == 32);
    CHECK(POINTER(size_t, BUFFER_ID, data) != POINTER(size_t, BUFFER_ID, other));
    int on = 1;
    OK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, data));
    CHECK(POINTER(int, SYNC_MEMOPS, data) && !POINTER(int, SYNC_MEMOPS, other));

    int type = -1, ordinal = -1;
    FAILS(INVALID_VALUE, cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&on));
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *results[] = {&type, &ordinal};
    OK(cuPointerGetAttributes(2, which, results, (CUdeviceptr)&on));
    CHECK(type == 0 && ordinal == CU_DEVICE_INVALID);
    void *host = nullptr;
    which[0] = CU_POINTER_ATTRIBUTE_HOST_POINTER, results[0] = &host;
    OK(cuPointerGetAttributes(1, which, results, (CUdeviceptr)&on));
    CHECK(host == &on);
}
