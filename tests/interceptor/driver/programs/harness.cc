#include "harness.h"

#include <unistd.h>

#include <atomic>
#include <map>

struct Registered {
    void (*body)();
    bool wants_context;
};

static std::map<std::string, Registered> &cases() {
    static std::map<std::string, Registered> all;
    return all;
}

static std::atomic<long> checks, failures;

Case::Case(const char *name, void (*body)(), bool wants_context) {
    cases()[name] = {body, wants_context};
}

void check(bool holds, const char *text, const char *file, int line) {
    checks.fetch_add(1, std::memory_order_relaxed);
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        if (!getenv("KEEP_GOING") || ++failures == 20)
            _exit(1);
    }
}

void check_result(CUresult got, CUresult expected, const char *text, const char *file, int line) {
    if (got != expected)
        fprintf(stderr, "got error %d instead of %d\n", got, expected);
    check(got == expected, text, file, line);
}

int failed_checks() {
    return failures;
}

bool on_nvidia() {
    return !strcmp(getenv("REDWARP_GPU"), "nvidia");
}

bool on_rocm() {
    return !strcmp(getenv("REDWARP_GPU"), "amd");
}

bool devices_are_peers() {
    return !on_rocm() || strstr(getenv("REDWARP_SOFTGPU_CARD") ?: "", "large_bar");
}

void *find_entry_point(const char *name, int version, int flags) {
    void *function = GET(void *, cuGetProcAddress(name, &out, version, flags, nullptr));
    CHECK(function);
    return function;
}

std::string kernels_path(const char *suffix) {
    return getenv((std::string("KERNELS_") + suffix).c_str());
}

std::string read_file(const std::string &path) {
    FILE *file = fopen(path.c_str(), "rb");
    CHECK(file);
    std::string contents;
    char piece[4096];
    while (size_t size = fread(piece, 1, sizeof piece, file))
        contents.append(piece, size);
    fclose(file);
    return contents;
}

std::string scratch_path(const char *name) {
    return std::string(getenv("SCRATCH")) + "/" + name;
}

CUcontext current_context() {
    return GET(CUcontext, cuCtxGetCurrent(&out));
}

CUcontext new_context(CUdevice device) {
    return GET(CUcontext, cuCtxCreate(&out, nullptr, 0, device));
}

CUmodule load_kernels() {
    return GET(CUmodule, cuModuleLoad(&out, kernels_path("ptx").c_str()));
}

CUfunction kernel(const char *name) {
    static CUlibrary library = GET(
        CUlibrary,
        cuLibraryLoadFromFile(&out, kernels_path("ptx").c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    CUmodule module = GET(CUmodule, cuLibraryGetModule(&out, library));
    return GET(CUfunction, cuModuleGetFunction(&out, module, name));
}

CUstream new_stream(unsigned flags) {
    return GET(CUstream, cuStreamCreate(&out, flags));
}

CUevent new_event(unsigned flags) {
    return GET(CUevent, cuEventCreate(&out, flags));
}

CUdeviceptr upload(const Ints &values) {
    CUdeviceptr address = GET(CUdeviceptr, cuMemAlloc(&out, values.size() * sizeof(int)));
    OK(cuMemcpyHtoD(address, values.data(), values.size() * sizeof(int)));
    return address;
}

Ints download(CUdeviceptr address, size_t count) {
    Ints values(count);
    OK(cuMemcpyDtoH(values.data(), address, count * sizeof(int)));
    return values;
}

int *new_pinned(size_t count) {
    return (int *)memset(GET(void *, cuMemAllocHost(&out, count * sizeof(int))), 0, count * sizeof(int));
}

CUresult apply(const char *name, CUdeviceptr data, int operand, CUstream stream) {
    return launch(kernel(name), {}, stream, data, 1, operand);
}

static void wait_at_gate(void *semaphore) {
    sem_wait((sem_t *)semaphore);
    delete (sem_t *)semaphore;
}

Gate::Gate(CUstream stream) : semaphore(new sem_t) {
    sem_init(semaphore, 0, 0);
    OK(cuLaunchHostFunc(stream, wait_at_gate, semaphore));
}

void Gate::open() {
    sem_post(semaphore);
}

int main(int, char **arguments) {
    Registered chosen = cases().at(arguments[1]);
    if (chosen.wants_context) {
        OK(cuInit(0));
        OK(cuCtxSetCurrent(GET(CUcontext, cuDevicePrimaryCtxRetain(&out, 0))));
    }
    long before = checks;
    chosen.body();
    if (failures)
        _exit(1);
    printf("passed %ld checks\n", checks - before);
}
