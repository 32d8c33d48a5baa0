// The driver as a guest in a process: threads, fork and exit.
#include <dirent.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "harness.h"

static void in_threads(int count, void (*body)(int)) {
    CUcontext context = current_context();
    std::vector<std::thread> threads;
    for (int i = 0; i < count; i++) {
        threads.emplace_back([=] {
            OK(cuCtxSetCurrent(context));
            body(i);
        });
    }
    for (std::thread &thread : threads)
        thread.join();
}

static void allocate_load_and_launch(int number) {
    CUcontext own = number % 4 == 0 ? new_context() : nullptr;
    for (int round = 0; round < 3; round++) {
        CUstream stream = number % 2 ? CU_STREAM_PER_THREAD : new_stream();
        CUmodule module = load_kernels();
        CUdeviceptr data = upload(Ints(64, number)),
                    copy = GET(CUdeviceptr, cuMemAllocAsync(&out, 256, stream));
        OK(launch(GET(CUfunction, cuModuleGetFunction(&out, module, "add")), {2, 32}, stream, data, 64,
                  round));
        OK(launch(kernel("multiply"), {2, 32}, stream, data, 64, 3));
        OK(cuMemcpyAsync(copy, data, 256, stream));
        OK(cuStreamSynchronize(stream));
        CHECK(download(copy, 64) == Ints(64, 3 * (number + round)));
        OK(cuMemFreeAsync(copy, stream));
        OK(cuMemFree(data));
        OK(cuModuleUnload(module));
        if (stream != CU_STREAM_PER_THREAD)
            OK(cuStreamDestroy(stream));
    }
    if (own)
        OK(cuCtxDestroy(own));
}

CASE(sixteen_threads_allocate_load_and_launch_at_once) {
    in_threads(16, allocate_load_and_launch);
}

CASE(a_context_can_be_destroyed_under_threads_that_use_it) {
    static std::atomic<int> launches;
    static CUcontext context = new_context();
    static CUfunction add = kernel("add");
    static CUdeviceptr data = upload({0});
    in_threads(4, [](int number) {
        if (number == 0) {
            while (launches < 100)
                std::this_thread::yield();
            OK(cuCtxDestroy(context));
            return;
        }
        CUresult result;
        while (!(result = launch(add, {}, CU_STREAM_PER_THREAD, data, 0, 0)) &&
               !(result = cuCtxSynchronize()))
            launches++;
        FAILS(CONTEXT_IS_DESTROYED, result);
    });
}

CASE(a_forked_child_is_refused_and_leaves_its_parent_unharmed) {
    CUdeviceptr data = upload({1});
    OK(apply("add", data, 1));
    // A sanitizer's allocator stays locked in the child if another thread was in it, so those come to rest.
    if (getenv("ASAN_OPTIONS")) {
        OK(cuCtxSynchronize());
        usleep(200000);
    }
    if (pid_t child = fork()) {
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    } else {
        FAILS(NOT_INITIALIZED, cuInit(0));
        FAILS(NOT_INITIALIZED, cuMemFree(data));
        FAILS(NOT_INITIALIZED, cuDevicePrimaryCtxRelease(0));
        exit(0);
    }
    OK(apply("multiply", data, 5));
    CHECK(download(data, 1) == Ints{10});
}

CASE(the_process_can_exit_while_threads_and_kernels_run) {
    static CUfunction add = kernel("add");
    static CUdeviceptr data = upload({0});
    OK(cuStreamWaitValue32(new_stream(CU_STREAM_NON_BLOCKING), data, 1, CU_STREAM_WAIT_VALUE_EQ));
    for (int i = 0; i < 3; i++) {
        std::thread([stream = new_stream()] {
            while (!launch(add, {}, stream, data, 0, 0) && !cuStreamSynchronize(stream))
                continue;
        }).detach();
    }
    usleep(20000);
}

BARE_CASE(calls_after_the_exit_handler_say_so) {
    atexit([] { FAILS(DEINITIALIZED, cuCtxSynchronize()); });
    OK(cuInit(0));
    new_context();
}

// The remaining cases need the Python side to look at their output.

#define OBSERVED_CASE CASE

OBSERVED_CASE(prints_in_order_with_the_host) {
    printf("host 0\n");
    OK(launch(kernel("print_lines"), {}, nullptr, 0, 1));
    OK(cuStreamSynchronize(nullptr));
    printf("host 1\n");
    OK(launch(kernel("print_lines"), {}, nullptr, 1, 1));
    OK(cuLaunchHostFunc(nullptr, [](void *) { printf("host 2\n"); }, nullptr));
    OK(cuCtxSynchronize());
    atexit([] { launch(kernel("print_lines"), {}, nullptr, 2, 1); });
}

OBSERVED_CASE(prints_round_and_past_a_small_buffer) {
    OK(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, 512));
    for (int first = 0; first < 1000; first += 100) {
        OK(launch(kernel("print_lines"), {}, nullptr, first, 100));
        OK(cuCtxSynchronize());
    }
    fprintf(stderr, "nothing lost so far\n");
    OK(launch(kernel("print_lines"), {}, nullptr, 1000, 1000));
    OK(cuCtxSynchronize());
}

OBSERVED_CASE(launches_and_dies) {
    CUdeviceptr data = upload({0});
    for (int i = 0; i < 105; i++)
        OK(apply("add", data, 1));
    OK(apply("multiply", data, 1));
    _exit(9);
}

OBSERVED_CASE(fails_in_the_launch_itself) {
    FAILS(LAUNCH_FAILED, launch(kernel("give_up"), {}, nullptr));
}

OBSERVED_CASE(lists_devices) {
    for (int device = 0; device < GET(int, cuDeviceGetCount(&out)); device++)
        printf("bus %d\n", GET(int, cuDeviceGetAttribute(&out, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device)));
}

OBSERVED_CASE(launches_a_vast_grid) {
    OK(launch(kernel("add"), {2147483647, 4}, nullptr, upload({0}), 0, 0));
}

OBSERVED_CASE(launches_after_each_line_of_input) {
    CUdeviceptr data = upload({1});
    for (const char *name : {"add", "multiply"}) {
        OK(apply(name, data, 3));
        printf("%d\n", download(data, 1)[0]);
        fflush(stdout);
        CHECK(getchar() == '\n');
    }
}

OBSERVED_CASE(launches_many_times) {
    CUfunction add = kernel("add");
    CUdeviceptr data = upload({0});
    CUstream stream = new_stream();
    for (int i = atoi(getenv("LAUNCHES")); i > 0; i--)
        OK(launch(add, {}, stream, data, 1, 1));
    OK(cuCtxSynchronize());
}

static int count_descriptors() {
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static void churn(int launches) {
    CUcontext context = new_context();
    CUfunction add = GET(CUfunction, cuModuleGetFunction(&out, load_kernels(), "add"));
    CUdeviceptr data = upload({0});
    CUstream stream = new_stream();
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < launches / 2; i++)
        OK(launch(add, {}, stream, data, 1, 1));
    CUgraph graph = GET(CUgraph, cuStreamEndCapture(stream, &out));
    CUgraphExec executable = GET(CUgraphExec, cuGraphInstantiate(&out, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    for (int i = 0; i < launches / 2; i++)
        OK(launch(add, {}, stream, data, 1, 1));
    CHECK(download(data, 1) == Ints{launches});
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    OK(cuCtxDestroy(context));
}

OBSERVED_CASE(churns) {
    const int rounds = 200, launches = atoi(getenv("LAUNCHES")) / rounds;
    setvbuf(stdout, nullptr, _IONBF, 0);  // Its buffer would count as growth.
    for (int round = 1; round <= rounds; round++) {
        churn(launches);
        if (round == rounds / 10 || round == rounds) {
            size_t device_free = GET(size_t, cuMemGetInfo(&out, nullptr));
            printf("%zu %zu %d\n", mallinfo2().uordblks, device_free, count_descriptors());
        }
    }
}
