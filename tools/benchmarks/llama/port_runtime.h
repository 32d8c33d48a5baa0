// What the host code of llama.cpp's HIP build needs beyond HIP's module interface, which is all that the
// software GPU has. Its kernels come from one module, which holds only those that the benchmark launches.
#include <hip/hip_runtime.h>

#include <map>
#include <string>

#undef hipStreamPerThread
#define hipStreamPerThread nullptr

#ifndef __HIP_DEVICE_COMPILE__
namespace port {
struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
    hipStream_t stream;
};

static Configuration next_launch;
static hipModule_t module;
static std::string missing;

static std::map<const void *, const char *> &names() {
    static std::map<const void *, const char *> by_stub;
    return by_stub;
}

static hipFunction_t find(const void *stub) {
    hipFunction_t kernel;
    if (module && !hipModuleGetFunction(&kernel, module, names()[stub]))
        return kernel;
    (void)hipGetLastError();
    missing += std::string(names()[stub]) + '\n';
    return nullptr;
}
} // namespace port

extern "C" {
char __dso_handle;
asm(".set __hip_fatbin, __dso_handle"); // Nothing reads it.

void port_use_module(hipModule_t module) { port::module = module, port::missing.clear(); }
// The kernels that were asked for since then, and skipped.
const char *port_missing_kernels() { return port::missing.c_str(); }

void *__hipRegisterFatBinary(const void *) { return &__dso_handle; }
void __hipUnregisterFatBinary(void *) {}
int atexit(void (*)()) noexcept { return 0; } // It would only unregister.
void __hipRegisterVar() {}
void __hipRegisterFunction(void *, const void *stub, const char *name) { port::names()[stub] = name; }

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, hipStream_t stream) {
    port::next_launch = {grid, block, shared_bytes, stream};
    return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, hipStream_t *stream) {
    std::tie(*grid, *block) = std::tie(port::next_launch.grid, port::next_launch.block);
    *shared_bytes = port::next_launch.shared_bytes, *stream = port::next_launch.stream;
    return hipSuccess;
}

hipError_t hipLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                           hipStream_t stream) {
    hipFunction_t kernel = port::find(stub);
    return kernel ? hipModuleLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                          shared_bytes, stream, arguments, nullptr)
                  : hipSuccess;
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub, int threads,
                                                        size_t shared_bytes) {
    hipFunction_t kernel = port::find(stub);
    *blocks = 2; // With room for several, it also asks for the kernel that joins their results.
    return kernel ? hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes)
                  : hipSuccess;
}

const char *hipGetErrorString(hipError_t error) { return hipGetErrorName(error); }

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    return hipStreamCreateWithPriority(stream, flags, 0);
}

hipError_t hipMemsetAsync(void *place, int value, size_t bytes, hipStream_t stream) {
    return hipMemsetD8Async(place, value, bytes, stream);
}
}
#endif

// Its units are compiled as one, and these headers have no guards.
#import "ggml-cuda/fattn-tile.cuh"
#import "ggml-cuda/mmvf.cuh"
#import "ggml-cuda/mmvq.cuh"
#import "ggml-cuda/topk-moe.cuh"
