// Launches, their limits, and kernels that fail.
#include <numeric>
#include <thread>

#include "harness.h"

#define ATTRIBUTE(function, name) GET(int, cuFuncGetAttribute(&out, CU_FUNC_ATTRIBUTE_##name, function))

#define PER_MULTIPROCESSOR(what)                                                                             \
    GET(int, cuDeviceGetAttribute(&out, CU_DEVICE_ATTRIBUTE_MAX_##what##_PER_MULTIPROCESSOR, 0))

static int occupancy(CUfunction function, int threads, size_t shared = 0) {
    return GET(int, cuOccupancyMaxActiveBlocksPerMultiprocessor(&out, function, threads, shared));
}

static int multiprocessors() {
    return GET(int, cuDeviceGetAttribute(&out, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
}

CASE(parameters_come_as_pointers_or_as_one_buffer) {
    struct Mixed {
        char small;
        double large;
    };
    double *sum = (double *)new_pinned(2);
    CUfunction function = kernel("sum_parameters");
    OK(launch(function, {}, nullptr, (char)1, Mixed{2, 0.5}, (short)-300, sum));
    OK(cuCtxSynchronize());
    CHECK(*sum == -296.5);
    struct {
        char a;
        Mixed b;
        short c;
        double *sum;
    } packed = {3, {4, 0.25}, 5, sum};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    OK(cuCtxSynchronize());
    CHECK(*sum == 12.25);
    FAILS(INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, extra, extra));
    FAILS(INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}

CASE(a_launch_beyond_the_limits_is_an_error_that_passes) {
    CUdeviceptr data = upload(Ints(64));
    int count = 1;
    void *parameters[] = {&data, &count, &count};
    const unsigned shapes[][6] = {
        {0, 1, 1, 1, 1, 1},     {1, 1, 1, 1, 0, 1},    {1u << 31, 1, 1, 1, 1, 1}, {1, 65536, 1, 1, 1, 1},
        {1, 1, 65536, 1, 1, 1}, {1, 1, 1, 1025, 1, 1}, {1, 1, 1, 1, 1, 65},       {1, 1, 1, 32, 33, 1},
    };
    for (const unsigned *s : shapes)
        FAILS(INVALID_VALUE, cuLaunchKernel(kernel("add"), s[0], s[1], s[2], s[3], s[4], s[5], 0, nullptr,
                                            parameters, nullptr));
    FAILS(INVALID_VALUE, launch(kernel("bounded"), {1, 65}, nullptr, data));
    FAILS(INVALID_VALUE, launch(kernel("bounded"), {1, 64, 49152}, nullptr, data));
    OK(apply("add", data, 5));
    CHECK(download(data, 1) == Ints{5});
}

// The driver has a short way for a launch that is like the one before.
CASE(a_repeated_launch_is_checked_like_the_first) {
    CUcontext context = new_context();
    CUmodule module = load_kernels();
    CUfunction add = GET(CUfunction, cuModuleGetFunction(&out, module, "add"));
    CUdeviceptr data = upload(Ints(3));
    CUstream stream = nullptr;
    auto again = [&](unsigned blocks = 1) { return launch(add, {blocks, 1, 16}, stream, data, 3, 1); };
    auto twice = [&] { CHECK(!again() && !again()); };
    twice();
    OK(again(2));
    FAILS(INVALID_VALUE, again(0));
    OK(cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8));
    FAILS(INVALID_VALUE, again());
    OK(cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 16));
    twice();
    std::thread([&] { FAILS(INVALID_CONTEXT, again()); }).join();
    OK(cuCtxPopCurrent(nullptr));
    FAILS(INVALID_HANDLE, again());
    OK(cuCtxPushCurrent(context));
    stream = new_stream();
    twice();
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    twice();
    OK(cuGraphDestroy(GET(CUgraph, cuStreamEndCapture(stream, &out))));
    twice();
    CHECK(download(data, 3) == Ints{9, 1, 0});
    OK(cuStreamDestroy(stream));
    ON_REDWARP(FAILS(INVALID_HANDLE, again()));
    stream = CU_STREAM_PER_THREAD;
    twice();
    OK(launch(kernel("give_up"), {}, stream));
    FAILS(LAUNCH_FAILED, cuCtxSynchronize());
    FAILS(LAUNCH_FAILED, again());
}

CASE(shared_memory_beyond_the_lds_works_once_asked_for) {
    const int blocks = 7 * 11 * 5;  // More than one dispatch holds.
    CUdeviceptr numbers = upload(Ints(blocks, -1));
    CUfunction function = kernel("through_shared");
    int words = 101376 / 4;
    void *parameters[] = {&numbers, &words};
    FAILS(INVALID_VALUE,
          cuLaunchKernel(function, 7, 11, 5, 64, 1, 1, 4 * words, nullptr, parameters, nullptr));
    ON_REDWARP(FAILS(INVALID_VALUE,
                     cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 101377)));
    OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 101376));
    Ints expected(blocks);
    std::iota(expected.begin(), expected.end(), 0);
    for (int size : {101376, 65536, 4}) {
        words = size / 4;
        OK(cuMemsetD32(numbers, -1, blocks));
        OK(cuLaunchKernel(function, 7, 11, 5, 64, 1, 1, size, nullptr, parameters, nullptr));
        CHECK(download(numbers, blocks) == expected);
    }
}

CASE(a_function_has_attributes_that_beat_its_kernels) {
    CUlibrary library = GET(CUlibrary, cuLibraryLoadFromFile(&out, kernels_path("ptx").c_str(), nullptr,
                                                             nullptr, 0, nullptr, nullptr, 0));
    CUkernel bounded = GET(CUkernel, cuLibraryGetKernel(&out, library, "bounded"));
    CUfunction function = GET(CUfunction, cuKernelGetFunction(&out, bounded));
    CHECK(ATTRIBUTE(function, MAX_THREADS_PER_BLOCK) == 64 && ATTRIBUTE(function, SHARED_SIZE_BYTES) == 256);
    CHECK(ATTRIBUTE(function, CONST_SIZE_BYTES) == 16 && ATTRIBUTE(function, NUM_REGS) > 0);
    CHECK(ATTRIBUTE(function, PTX_VERSION) == 80);
    ON_REDWARP(CHECK(ATTRIBUTE(function, BINARY_VERSION) == 86));
    CHECK(ATTRIBUTE(function, MAX_DYNAMIC_SHARED_SIZE_BYTES) == 49152 - 256);
    const CUfunction_attribute dynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    OK(cuKernelSetAttribute(dynamic, 1000, bounded, 0));
    CHECK(ATTRIBUTE(function, MAX_DYNAMIC_SHARED_SIZE_BYTES) == 1000);
    OK(cuFuncSetAttribute(function, dynamic, 2000));
    OK(cuKernelSetAttribute(dynamic, 3000, bounded, 0));
    CHECK(ATTRIBUTE(function, MAX_DYNAMIC_SHARED_SIZE_BYTES) == 2000);
    CHECK(GET(int, cuKernelGetAttribute(&out, dynamic, bounded, 0)) == 3000);
    FAILS(INVALID_VALUE, cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS, 1));
    OK(cuFuncSetCacheConfig(function, CU_FUNC_CACHE_PREFER_SHARED));
    OK(cuKernelSetCacheConfig(bounded, CU_FUNC_CACHE_PREFER_L1, 0));
    OK(cuFuncSetSharedMemConfig(function, CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE));
    FAILS(INVALID_VALUE, cuFuncSetCacheConfig(function, (CUfunc_cache)4));
}

CASE(occupancy_stays_within_the_reported_limits) {
    CUfunction add = kernel("add"), bounded = kernel("bounded");
    for (int threads : {1, 32, 100, 256, 1024}) {
        CHECK(occupancy(add, threads) >= 1 && occupancy(add, threads) <= PER_MULTIPROCESSOR(BLOCKS));
        CHECK(occupancy(add, threads) * threads <= PER_MULTIPROCESSOR(THREADS));
    }
    CHECK(occupancy(add, 32, 40000) * 40000 <= PER_MULTIPROCESSOR(SHARED_MEMORY));
    CHECK(occupancy(add, 32, 50000) == 0);
    CHECK(occupancy(bounded, 64) >= 1);
    CHECK(GET(int, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&out, add, 64, 0, 0)) ==
          occupancy(add, 64));
    size_t room = GET(size_t, cuOccupancyAvailableDynamicSMemPerBlock(&out, add, 4, 32));
    CHECK(occupancy(add, 32, room) >= 4 && occupancy(add, 32, room + 1) < 4);

    int grid, block;
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, add, nullptr, 0, 0));
    CHECK(grid == occupancy(add, block) * multiprocessors());
    for (int threads = 32; threads <= 1024; threads += 32)
        CHECK(occupancy(add, threads) * threads <= occupancy(add, block) * block);
    auto per_thread = [](int threads) -> size_t { return 200 * threads; };
    OK(cuOccupancyMaxPotentialBlockSizeWithFlags(&grid, &block, add, per_thread, 0, 500, 0));
    CHECK(block > 0 && 200 * block <= 49152);
}

CASE(a_cooperative_grid_meets_at_its_barrier) {
    CUfunction function = kernel("take_from_next_block");
    int blocks = occupancy(function, 256) * multiprocessors();
    Ints numbers(blocks);
    std::iota(numbers.begin(), numbers.end(), 0);
    CUdeviceptr data = upload(numbers);
    void *parameters[] = {&data};
    OK(cuLaunchCooperativeKernel(function, blocks, 1, 1, 256, 1, 1, 0, nullptr, parameters));
    CUlaunchAttribute attributes[2] = {{CU_LAUNCH_ATTRIBUTE_COOPERATIVE}, {CU_LAUNCH_ATTRIBUTE_PRIORITY}};
    attributes[0].value.cooperative = 1;
    CUlaunchConfig config = {(unsigned)blocks, 1, 1, 256, 1, 1, 0, new_stream(), attributes, 2};
    OK(cuLaunchKernelEx(&config, function, parameters, nullptr));
    for (int &number : numbers)
        number = (number + 2) % blocks;
    CHECK(download(data, blocks) == numbers);
    FAILS(COOPERATIVE_LAUNCH_TOO_LARGE,
          cuLaunchCooperativeKernel(function, blocks + 1, 1, 1, 256, 1, 1, 0, nullptr, parameters));
}

CASE(the_heap_has_the_size_of_its_limit) {
    int *succeeded = new_pinned(2);
    OK(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 16 << 20));
    OK(launch(kernel("try_malloc"), {}, nullptr, (size_t)14 << 20, succeeded));
    OK(launch(kernel("try_malloc"), {}, nullptr, (size_t)24 << 20, succeeded + 1));
    OK(cuCtxSynchronize());
    CHECK(succeeded[0] && !succeeded[1]);
    FAILS(INVALID_VALUE, cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 2 << 20));
}

static void check_sticks_until_reset(CUresult error) {
    CUdeviceptr data;
    CHECK(cuCtxSynchronize() == error && cuStreamQuery(nullptr) == error && cuMemAlloc(&data, 4) == error);
    if (on_nvidia())
        return;  // There it sticks to the whole process, for good.
    if (on_rocm() && error == CUDA_ERROR_ILLEGAL_ADDRESS) {  // As a real fault does on ROCm.
        cuDevicePrimaryCtxReset(0);
        CUcontext context;
        CHECK((cuDevicePrimaryCtxRetain(&context, 0) ?: cuMemAlloc(&data, 4) ?: cuCtxSynchronize()) == error);
        return;
    }
    CUcontext other = new_context();
    CHECK(download(upload({1}), 1) == Ints{1});
    OK(cuCtxDestroy(other));
    CHECK(cuCtxSynchronize() == error);
    OK(cuDevicePrimaryCtxReset(0));
    GET(CUcontext, cuDevicePrimaryCtxRetain(&out, 0));
    data = upload({1});
    OK(apply("add", data, 1));
    CHECK(download(data, 1) == Ints{2});
}

CASE(a_trap_is_sticky) {
    OK(launch(kernel("give_up"), {}, nullptr));
    check_sticks_until_reset(CUDA_ERROR_LAUNCH_FAILED);
}

CASE(a_failed_assert_is_sticky) {
    OK(launch(kernel("insist"), {}, nullptr, 1));
    OK(cuCtxSynchronize());
    OK(launch(kernel("insist"), {}, nullptr, 0));
    auto told = [](CUstream, CUresult status, void *) { CHECK(status == CUDA_ERROR_ASSERT); };
    OK(cuStreamAddCallback(nullptr, told, nullptr, 0));
    check_sticks_until_reset(CUDA_ERROR_ASSERT);
}

CASE(an_alloca_past_the_stack_stops_its_kernel) {
    const char source[] = R"(.version 7.3 .target sm_80 .address_size 64
        .visible .entry greedy(.param .u64 size) {
            .reg .b64 %size, %room;
            ld.param.u64 %size, [size]; alloca.u64 %room, %size; st.volatile.u8 [%size], %room;
        })";
    CUmodule module = GET(CUmodule, cuModuleLoadData(&out, source));
    OK(launch(GET(CUfunction, cuModuleGetFunction(&out, module, "greedy")), {}, nullptr, upload({0})));
    check_sticks_until_reset(CUDA_ERROR_HARDWARE_STACK_ERROR);
}

CASE(an_illegal_address_is_sticky) {
    OK(launch(kernel("print_and_store"), {}, nullptr, (CUdeviceptr)16));
    FAILS(ILLEGAL_ADDRESS, cuStreamSynchronize(nullptr));
    check_sticks_until_reset(CUDA_ERROR_ILLEGAL_ADDRESS);
}
