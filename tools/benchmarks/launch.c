// Launches one kernel through the driver and straight through HIP. launch.py counts the instructions.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 100, KERNEL_ARGUMENT_BYTES = 16 + 112 };

typedef int launcher(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     unsigned shared, void *stream, void **parameters, void **extra);

static void *symbol(void *library, const char *name) {
    void *found = library ? dlsym(library, name) : NULL;
    if (!found) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return found;
}

static void check(int error, const char *what) {
    if (error) {
        fprintf(stderr, "%s failed with error %d\n", what, error);
        exit(1);
    }
}

// All arguments are integers or pointers, so no prototype is needed.
#define CALL(library, name, ...) check(((int (*)())symbol(library, #name))(__VA_ARGS__), #name)

static void launch_batch(launcher *launch, void *function, void *stream, void **parameters) {
    for (int i = 0; i < BATCH; i++)
        check(launch(function, 1, 1, 1, 32, 1, 1, 0, stream, parameters, NULL), "a launch");
}

// callgrind counts only inside these, and tells them apart by name.
#define MEASURED(name)                                                                                       \
    __attribute__((noinline)) void measured_##name(launcher *launch, void *function, void *stream,           \
                                                   void **parameters) {                                      \
        launch_batch(launch, function, stream, parameters);                                                  \
        __asm__ volatile("# " #name);                                                                        \
    }
MEASURED(hipModuleLaunchKernel)
MEASURED(CUfunction)
MEASURED(CUkernel)

#define MEASURED_GRAPH(name)                                                                                 \
    __attribute__((noinline)) void measured_##name(int (*launch)(void *, void *), void *graph,               \
                                                   void *stream) {                                           \
        check(launch(graph, stream), #name);                                                                 \
        __asm__ volatile("# " #name);                                                                        \
    }
MEASURED_GRAPH(hipGraphLaunch)
MEASURED_GRAPH(cuGraphLaunch)

// Arguments: HIP's library, the kernel's PTX file, its code object, the number of batches.
int main(int count, char **arguments) {
    if (count != 5)
        return 2;
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *context, *library, *kernel, *function, *stream;
    CALL(cuda, cuInit, 0);
    CALL(cuda, cuCtxCreate_v2, &context, 0, 0);
    CALL(cuda, cuLibraryLoadFromFile, &library, arguments[2], NULL, NULL, 0, NULL, NULL, 0);
    CALL(cuda, cuLibraryGetKernel, &kernel, library, "idle");
    CALL(cuda, cuKernelGetFunction, &function, kernel);
    CALL(cuda, cuStreamCreate, &stream, 0);

    void *hip = dlopen(arguments[1], RTLD_NOW), *module, *hip_function, *hip_stream;
    CALL(hip, hipModuleLoad, &module, arguments[3]);
    CALL(hip, hipModuleGetFunction, &hip_function, module, "idle");
    CALL(hip, hipStreamCreateWithFlags, &hip_stream, 0);

    _Alignas(8) char values[KERNEL_ARGUMENT_BYTES] = {0};
    void *parameters[] = {values, values + 8, values + 12};
    launcher *by_cuda = symbol(cuda, "cuLaunchKernel"), *by_hip = symbol(hip, "hipModuleLaunchKernel");
    launch_batch(by_cuda, function, stream, parameters);
    launch_batch(by_hip, hip_function, hip_stream, parameters);

    void *graph, *executable, *hip_executable;
    CALL(cuda, cuStreamBeginCapture_v2, stream, 0);
    launch_batch(by_cuda, function, stream, parameters);
    CALL(cuda, cuStreamEndCapture, stream, &graph);
    CALL(cuda, cuGraphInstantiateWithFlags, &executable, graph, 0L);
    CALL(hip, hipStreamBeginCapture, hip_stream, 0);
    launch_batch(by_hip, hip_function, hip_stream, parameters);
    CALL(hip, hipStreamEndCapture, hip_stream, &graph);
    CALL(hip, hipGraphInstantiateWithFlags, &hip_executable, graph, 0L);

    for (int batches = atoi(arguments[4]); batches > 0; batches--) {
        CALL(hip, hipDeviceSynchronize);
        measured_hipModuleLaunchKernel(by_hip, hip_function, hip_stream, parameters);
        CALL(hip, hipDeviceSynchronize);
        measured_CUfunction(by_cuda, function, stream, parameters);
        CALL(hip, hipDeviceSynchronize);
        measured_CUkernel(by_cuda, kernel, stream, parameters);
        CALL(hip, hipDeviceSynchronize);
        measured_hipGraphLaunch(symbol(hip, "hipGraphLaunch"), hip_executable, hip_stream);
        CALL(hip, hipDeviceSynchronize);
        measured_cuGraphLaunch(symbol(cuda, "cuGraphLaunch"), executable, stream);
    }
    CALL(hip, hipDeviceSynchronize);
    return 0;
}
