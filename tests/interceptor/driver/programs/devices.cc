// Start-up, devices and contexts.
#include <thread>

#include "harness.h"

extern "C" CUresult cuProfilerStart(), cuProfilerStop();

static int attribute(CUdevice_attribute which, CUdevice device = 0) {
    return GET(int, cuDeviceGetAttribute(&out, which, device));
}

BARE_CASE(only_a_few_calls_work_before_init) {
    int count;
    FAILS(NOT_INITIALIZED, cuDeviceGetCount(&count));
    CHECK(GET(int, cuDriverGetVersion(&out)) == 13000);
    CUmoduleLoadingMode mode;
    FAILS(NOT_INITIALIZED, cuModuleGetLoadingMode(&mode));
    CHECK(!strcmp(GET(const char *, cuGetErrorName(CUDA_ERROR_NOT_READY, &out)), "CUDA_ERROR_NOT_READY"));
    CHECK(!strcmp(GET(const char *, cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &out)), "out of memory"));
    const char *text = "";
    FAILS(INVALID_VALUE, cuGetErrorName((CUresult)998, &text));
    CHECK(!text);
    FAILS(INVALID_VALUE, cuInit(1));
    OK(cuInit(0));
    OK(cuInit(0));
    CHECK(GET(CUmoduleLoadingMode, cuModuleGetLoadingMode(&out)) == CU_MODULE_LAZY_LOADING);
    CUdeviceptr address;
    FAILS(INVALID_CONTEXT, cuMemAlloc(&address, 4));
}

BARE_CASE(unknown_names_and_tables_are_refused_as_each_runtime_expects) {
    void *function = &function;
    CUdriverProcAddressQueryResult status;
    OK(cuGetProcAddress("cuNothing", &function, 13000, 0, &status));
    CHECK(!function && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    OK(cuGetProcAddress("cuLibraryUnload", &function, 11080, 0, &status));
    CHECK(!function && status == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    FAILS(NOT_FOUND, OLD(cuGetProcAddress, 11030, "cuNothing", &function, 11080, 0ull));
    const void *table = &table;
    CUuuid unknown = {};
    FAILS(INVALID_VALUE, cuGetExportTable(&table, &unknown));
    CHECK(!table);
}

CASE(a_device_has_the_limits_of_sm_86) {
    int major, minor, value;
    OK(cuDeviceComputeCapability(&major, &minor, GET(CUdevice, cuDeviceGet(&out, 0))));
    ON_REDWARP(CHECK(major == 8 && minor == 6));
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE) == 32);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) == 2147483647);
    CHECK(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) > 0);
    for (int which = 1; which < CU_DEVICE_ATTRIBUTE_MAX; which++)
        attribute((CUdevice_attribute)which);
    CUdevprop properties = GET(CUdevprop, cuDeviceGetProperties(&out, 0));
    CHECK(properties.maxThreadsDim[2] == 64 && properties.sharedMemPerBlock == 49152);
    CHECK(GET(int, cuDeviceGetExecAffinitySupport(&out, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0)) == 0);
    CUatomicOperation operation = CU_ATOMIC_OPERATION_FLOAT_ADD;
    CHECK(GET(unsigned, cuDeviceGetHostAtomicCapabilities(&out, &operation, 1, 0)) == 0);
    int count = GET(int, cuDeviceGetCount(&out));
    FAILS(INVALID_DEVICE, cuDeviceGet(&value, count));
    FAILS(INVALID_DEVICE, cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, -1));
    FAILS(INVALID_VALUE, cuDeviceGetAttribute(&value, (CUdevice_attribute)0, 0));
}

CASE(a_device_has_an_identity) {
    char name[256], short_name[4], bus[16];
    OK(cuDeviceGetName(name, sizeof name, 0));
    OK(cuDeviceGetName(short_name, sizeof short_name, 0));
    CHECK(std::string(name, 3) == short_name);
    CUuuid uuid = GET(CUuuid, cuDeviceGetUuid(&out, 0)), zero = {};
    CHECK(memcmp(&uuid, &zero, sizeof uuid));
    OK(cuDeviceGetPCIBusId(bus, sizeof bus, 0));
    CUdevice found = -1;
    OK(cuDeviceGetByPCIBusId(&found, bus));
    CHECK(found == 0);
    FAILS(INVALID_DEVICE, cuDeviceGetByPCIBusId(&found, "7777:77:17.0"));
    size_t available, total;
    OK(cuMemGetInfo(&available, &total));
    CHECK(available <= total && total == GET(size_t, cuDeviceTotalMem(&out, 0)));
}

CASE(each_thread_has_a_stack_of_contexts) {
    CUcontext primary = current_context(), first = new_context(), second = new_context();
    CHECK(current_context() == second && first != second);
    CHECK(GET(unsigned long long, cuCtxGetId(first, &out)) !=
          GET(unsigned long long, cuCtxGetId(nullptr, &out)));
    std::thread([&] {
        CHECK(!current_context());
        FAILS(INVALID_CONTEXT, cuCtxPopCurrent(nullptr));
        OK(cuCtxPushCurrent(first));
        CHECK(GET(CUdevice, cuCtxGetDevice(&out)) == 0);
    }).join();
    CHECK(GET(CUcontext, cuCtxPopCurrent(&out)) == second);
    OK(cuCtxSetCurrent(second));  // This replaces `first`.
    OK(cuCtxDestroy(second));
    CHECK(current_context() == primary);
    CHECK(GET(CUdevice, cuCtxGetDevice_v2(&out, first)) == 0);
    CHECK(GET(unsigned, cuCtxGetApiVersion(first, &out)) >= 3020);
    OK(cuCtxSynchronize_v2(first));
    ON_REDWARP(FAILS(INVALID_CONTEXT, cuCtxPushCurrent(second)));
    ON_REDWARP(FAILS(INVALID_CONTEXT, cuCtxDestroy(second)));
    FAILS(INVALID_CONTEXT, cuCtxDestroy(primary));
}

CASE(older_ways_of_making_contexts_work) {
    CUcontext context, attached;
    OK(OLD(cuCtxCreate, 3020, &context, CU_CTX_SCHED_YIELD, 0));
    CHECK(GET(unsigned, cuCtxGetFlags(&out)) == CU_CTX_SCHED_YIELD);
    OK(cuCtxSetFlags(CU_CTX_SCHED_SPIN));
    CHECK(GET(unsigned, cuCtxGetFlags(&out)) == CU_CTX_SCHED_SPIN);
    OK(cuCtxAttach(&attached, 0));
    OK(cuCtxDetach(attached));
    CHECK(current_context() == context);
    OK(cuCtxDetach(context));
    CHECK(current_context() != context);
    OK(OLD(cuCtxCreate, 11040, &context, nullptr, 0, 0, 0));
    CUexecAffinityParam affinity = {};
    FAILS(UNSUPPORTED_EXEC_AFFINITY, OLD(cuCtxCreate, 11040, &context, &affinity, 1, 0, 0));
    FAILS(INVALID_VALUE, cuCtxCreate(&context, nullptr, CU_CTX_SCHED_SPIN | CU_CTX_SCHED_YIELD, 0));
}

CASE(destroying_a_context_takes_all_that_it_owns) {
    CUcontext context = new_context();
    CUdeviceptr data = GET(CUdeviceptr, cuMemAlloc(&out, 128 << 20));
    CUstream stream = new_stream();
    CUevent event = new_event();
    CUmodule module = load_kernels();
    CUfunction function = GET(CUfunction, cuModuleGetFunction(&out, module, "add"));
    OK(launch(function, {}, stream, data, 0, 1));
    size_t before = GET(size_t, cuMemGetInfo(&out, nullptr));
    std::thread([&] { OK(cuCtxDestroy(context)); }).join();
    FAILS(CONTEXT_IS_DESTROYED, cuCtxSynchronize());
    OK(cuCtxPopCurrent(nullptr));
    FAILS(INVALID_VALUE, cuMemFree(data));
    FAILS(INVALID_HANDLE, cuStreamQuery(stream));
    ON_REDWARP(FAILS(INVALID_HANDLE, cuEventQuery(event)));
    FAILS(INVALID_HANDLE, cuModuleUnload(module));
    FAILS(INVALID_HANDLE, launch(function, {}, nullptr, data, 1, 1));
    // HIP keeps some for itself, and on a card other processes count too.
    ON_REDWARP(CHECK(GET(size_t, cuMemGetInfo(&out, nullptr)) > before + (64 << 20)));
}

static bool primary_is_active(unsigned expected_flags = 0) {
    unsigned flags;
    int active = GET(int, cuDevicePrimaryCtxGetState(0, &flags, &out));
    CHECK(flags == expected_flags);
    return active;
}

BARE_CASE(the_primary_context_counts_its_users) {
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_BLOCKING_SYNC));
    CHECK(!primary_is_active(CU_CTX_SCHED_BLOCKING_SYNC));
    OK(cuDevicePrimaryCtxSetFlags(0, 0));
    CUcontext context = GET(CUcontext, cuDevicePrimaryCtxRetain(&out, 0));
    CHECK(GET(CUcontext, cuDevicePrimaryCtxRetain(&out, 0)) == context && !current_context());
    OK(cuCtxSetCurrent(context));
    CUdeviceptr data = upload({5});
    OK(cuDevicePrimaryCtxRelease(0));
    CHECK(download(data, 1) == Ints{5});
    OK(cuDevicePrimaryCtxReset(0));
    CHECK(!primary_is_active());
    FAILS(CONTEXT_IS_DESTROYED, cuMemAlloc(&data, 4));
    CHECK(GET(CUcontext, cuDevicePrimaryCtxRetain(&out, 0)) == context);
    ON_REDWARP(FAILS(INVALID_VALUE, cuMemFree(data)));
    CHECK(download(upload({6}), 1) == Ints{6});
    OK(cuDevicePrimaryCtxRelease(0));
    OK(cuDevicePrimaryCtxRelease(0));
    CHECK(!primary_is_active());
    FAILS(CONTEXT_IS_DESTROYED, cuMemAlloc(&data, 4));
    FAILS(INVALID_CONTEXT, cuDevicePrimaryCtxRelease(0));
}

CASE(a_context_keeps_its_settings) {
    CHECK(GET(size_t, cuCtxGetLimit(&out, CU_LIMIT_STACK_SIZE)) == 1024);
    CHECK(GET(size_t, cuCtxGetLimit(&out, CU_LIMIT_MALLOC_HEAP_SIZE)) == 8 << 20);
    CHECK(GET(unsigned, cuCtxGetFlags(&out)) == CU_CTX_MAP_HOST);
    OK(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 1));
    CHECK(GET(size_t, cuCtxGetLimit(&out, CU_LIMIT_MALLOC_HEAP_SIZE)) == 4 << 20);
    OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4090));
    CHECK(GET(size_t, cuCtxGetLimit(&out, CU_LIMIT_STACK_SIZE)) == 4096);
    FAILS(INVALID_VALUE, cuCtxSetLimit(CU_LIMIT_MAX, 1));
    FAILS(NOT_PERMITTED, cuCtxSetLimit(CU_LIMIT_SHMEM_SIZE, 1));
    OK(cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_L1));
    CHECK(GET(CUfunc_cache, cuCtxGetCacheConfig(&out)) == CU_FUNC_CACHE_PREFER_L1);
    OK(cuCtxSetSharedMemConfig(CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE));
    CHECK(GET(CUsharedconfig, cuCtxGetSharedMemConfig(&out)) == CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
    OK(cuCtxResetPersistingL2Cache());
    OK(cuProfilerStart());
    OK(cuProfilerStop());
    new_context();
    CHECK(GET(size_t, cuCtxGetLimit(&out, CU_LIMIT_STACK_SIZE)) == 1024);
}

CASE(null_stale_and_foreign_handles_are_errors) {
    CUstream stale = new_stream();
    OK(cuStreamDestroy(stale));
    CUstream reusing_its_place = new_stream();
    CUevent event = new_event();
    int on_the_stack;
    for (void *bad : {(void *)stale, (void *)&on_the_stack, (void *)0xdeadbeef, (void *)-1l}) {
        FAILS(INVALID_HANDLE, cuStreamSynchronize((CUstream)bad));
        FAILS(INVALID_HANDLE, cuEventRecord((CUevent)bad, nullptr));
        FAILS(INVALID_HANDLE, cuModuleUnload((CUmodule)bad));
        FAILS(INVALID_HANDLE, cuLibraryUnload((CUlibrary)bad));
        FAILS(INVALID_HANDLE, cuLinkDestroy((CUlinkState)bad));
        FAILS(INVALID_HANDLE, launch((CUfunction)bad, {}, nullptr));
        FAILS(INVALID_CONTEXT, cuCtxSetCurrent((CUcontext)bad));
        FAILS(INVALID_VALUE, cuGraphLaunch((CUgraphExec)bad, nullptr));
        FAILS(INVALID_VALUE, cuGraphDestroy((CUgraph)bad));
        FAILS(INVALID_VALUE, cuMemPoolDestroy((CUmemoryPool)bad));
    }
    FAILS(INVALID_HANDLE, cuStreamQuery((CUstream)event));
    FAILS(INVALID_HANDLE, cuStreamDestroy(nullptr));
    FAILS(INVALID_HANDLE, cuEventDestroy(nullptr));
    FAILS(INVALID_HANDLE, launch(nullptr, {}, nullptr));
    CUfunction of_the_first_context = kernel("add");
    new_context();
    FAILS(INVALID_HANDLE, launch(of_the_first_context, {}, nullptr, upload({0}), 1, 1));
    FAILS(INVALID_HANDLE, cuEventRecord(event, nullptr));
    OK(cuEventRecord(event, reusing_its_place));
}

// Several devices

CASE(two_devices_run_kernels_and_copy_between_them) {
    CUcontext first = current_context();
    CUdeviceptr here = upload({1, 2, 3, 4});
    CUcontext second = new_context(1);
    CUdeviceptr there = upload({0, 0, 0, 0});
    CHECK(GET(int, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, there)) == 1);
    OK(cuMemcpyPeer(there, second, here, first, 8));
    OK(apply("add", there, 10));
    OK(cuMemcpyPeerAsync(here + 8, first, there, second, 8, nullptr));
    CHECK(download(here, 4) == Ints{1, 2, 11, 2});

    CUDA_MEMCPY3D_PEER copy = {};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = here, copy.srcContext = first, copy.srcPitch = 8, copy.srcHeight = 1;
    copy.dstDevice = there, copy.dstContext = second, copy.dstPitch = 4, copy.dstHeight = 1;
    copy.WidthInBytes = 4, copy.Height = 1, copy.Depth = 2;
    OK(cuMemcpy3DPeer(&copy));
    copy.dstZ = 2;
    OK(cuMemcpy3DPeerAsync(&copy, nullptr));
    CHECK(download(there, 4) == Ints{1, 11, 1, 11});
}

CASE(two_devices_reach_each_other_once_enabled) {
    CUcontext first = current_context();
    CUdeviceptr data = upload({1});
    int peers = devices_are_peers();
    CHECK(GET(int, cuDeviceCanAccessPeer(&out, 1, 0)) == peers &&
          !GET(int, cuDeviceCanAccessPeer(&out, 0, 0)));
    CHECK(GET(int, cuDeviceGetP2PAttribute(&out, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 1, 0)) == peers);
    CUatomicOperation operation = CU_ATOMIC_OPERATION_CAS;
    CHECK(GET(unsigned, cuDeviceGetP2PAtomicCapabilities(&out, &operation, 1, 1, 0)) == 0);
    new_context(1);
    FAILS(PEER_ACCESS_NOT_ENABLED, cuCtxDisablePeerAccess(first));
    if (!peers)
        return FAILS(PEER_ACCESS_UNSUPPORTED, cuCtxEnablePeerAccess(first, 0));
    OK(cuCtxEnablePeerAccess(first, 0));
    FAILS(PEER_ACCESS_ALREADY_ENABLED, cuCtxEnablePeerAccess(first, 0));
    OK(apply("add", data, 1));
    CHECK(download(data, 1) == Ints{2});
    OK(cuCtxDisablePeerAccess(first));
}

CASE(two_devices_share_one_graph) {
    CUdeviceptr here = upload({3});
    CUstream first = new_stream();
    CUevent fork = new_event();
    CUfunction multiply = kernel("multiply");
    new_context(1);
    CUdeviceptr there = upload({0});
    CUstream second = new_stream();
    CUevent join = new_event();
    CUfunction add = kernel("add");
    OK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(launch(multiply, {}, first, here, 1, 5));
    OK(cuEventRecord(fork, first));
    OK(cuStreamWaitEvent(second, fork, 0));
    OK(cuMemcpyAsync(there, here, 4, second));
    OK(launch(add, {}, second, there, 1, 1));
    OK(cuEventRecord(join, second));
    OK(cuStreamWaitEvent(first, join, 0));
    CUgraph graph = GET(CUgraph, cuStreamEndCapture(first, &out));
    OK(cuGraphLaunch(GET(CUgraphExec, cuGraphInstantiate(&out, graph, 0)), first));
    OK(cuStreamSynchronize(first));
    CHECK(download(there, 1) == Ints{16});
}
