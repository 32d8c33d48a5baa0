// A small frame for cases that speak CUDA's driver API. Each case runs in a process of its own.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <semaphore.h>

#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

using Ints = std::vector<int>;

struct Case {
    Case(const char *name, void (*body)(), bool wants_context);
};

// A case starts with the primary context of device 0 current. A bare one starts before cuInit.
#define DEFINE_CASE(name, wants_context)                                                                     \
    static void name();                                                                                      \
    static Case name##_case(#name, name, wants_context);                                                     \
    static void name()
#define CASE(name) DEFINE_CASE(name, true)
#define BARE_CASE(name) DEFINE_CASE(name, false)

void check(bool holds, const char *text, const char *file, int line);
void check_result(CUresult got, CUresult expected, const char *text, const char *file, int line);

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define OK(...) check_result((__VA_ARGS__), CUDA_SUCCESS, #__VA_ARGS__, __FILE__, __LINE__)
#define FAILS(error, ...) check_result((__VA_ARGS__), CUDA_ERROR_##error, #__VA_ARGS__, __FILE__, __LINE__)

int failed_checks();

// For what CUDA leaves undefined, where NVIDIA's driver may crash, and for what is redwarp's own.
bool on_nvidia();
#define ON_REDWARP(...)                                                                                      \
    do {                                                                                                     \
        if (!on_nvidia()) {                                                                                  \
            __VA_ARGS__;                                                                                     \
        }                                                                                                    \
    } while (0)

bool on_rocm();
// False for emulated cards with a small BAR, which cannot reach each other's memory.
bool devices_are_peers();

// What a call that must succeed writes to `out`: GET(int, cuDeviceGetCount(&out)).
#define GET(Type, ...)                                                                                       \
    ([&] {                                                                                                   \
        Type out{};                                                                                          \
        OK(__VA_ARGS__);                                                                                     \
        return out;                                                                                          \
    }())

// Calls a function as an older CUDA release knew it, which today's header no longer declares.
void *find_entry_point(const char *name, int version, int flags = 0);

template <typename... Arguments>
CUresult call_old(const char *name, int version, Arguments... arguments) {
    return ((CUresult (*)(Arguments...))find_entry_point(name, version))(arguments...);
}
#define OLD(name, version, ...) call_old(#name, version, ##__VA_ARGS__)

// The files that the Python side built from kernels.cu, by suffix.
std::string kernels_path(const char *suffix);
std::string read_file(const std::string &path);
std::string scratch_path(const char *name);

CUcontext current_context();
CUcontext new_context(CUdevice device = 0);
CUmodule load_kernels();
// A function of kernels.cu in the current context.
CUfunction kernel(const char *name);
CUstream new_stream(unsigned flags = CU_STREAM_DEFAULT);
CUevent new_event(unsigned flags = CU_EVENT_DEFAULT);

CUdeviceptr upload(const Ints &values);
Ints download(CUdeviceptr address, size_t count);
int *new_pinned(size_t count);

struct Shape {
    unsigned blocks = 1, threads = 1, shared = 0;
};

template <typename... Parameters>
CUresult launch(CUfunction function, Shape shape, CUstream stream, Parameters... parameters) {
    void *pointers[] = {&parameters..., nullptr};
    return cuLaunchKernel(function, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared, stream, pointers,
                          nullptr);
}

// Launches `add` or `multiply` on the first int at `data`.
CUresult apply(const char *name, CUdeviceptr data, int operand, CUstream stream = nullptr);

// Holds a stream up until it is opened.
class Gate {
   public:
    explicit Gate(CUstream stream);
    void open();

   private:
    sem_t *semaphore;
};
