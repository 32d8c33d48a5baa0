// Finding AMD's libraries, and running their calls in a stream's order.
#pragma once

#include <pthread.h>

#include "gpu.h"

// rocm.c

// Also makes the stream's device HIP's current one. False if the driver is not redwarp's.
bool rocm_describe(CUstream stream, struct native_device *device);
CUresult rocm_submit(CUstream stream, const struct native_work *work);

struct rocm_function {
    const char *symbol;
    void *address;  // Where its address goes.
};

// A handle of one of AMD's libraries, which serves one thread at a time.
struct rocm_handle {
    pthread_mutex_t lock;
    void *handle;
};

// What a library does on one device. The driver keeps one copy of `target` for each.
struct rocm_service {
    const char *target;
    bool is_given;
    struct rocm_handle planner;
    struct rocm_service *next;
};

struct rocm_library {
    const char *name, *stem;  // Such as rocBLAS and rocblas.
    int oldest_major;         // Of a soname whose functions have our prototypes.
    const struct rocm_function *functions;
    size_t function_count;
    // On a card that they have no code for, these libraries abort. So we look first, where each keeps its
    // own.
    bool embeds_kernels, uses_rocblas, uses_hipblaslt;
    // Each returns the library's status. They are null if it has no handles.
    int (*create_handle)(void **handle, void *hip_stream);
    int (*destroy_handle)(void *handle);

    pthread_mutex_t lock;  // Of the rest.
    bool was_sought;
    char *file;
    struct rocm_service *services;
};
#define ROCM_FUNCTIONS(table) .functions = table, .function_count = COUNT(table)

// Null if the library is not installed, cannot be used, or has no kernels for the stream's card.
struct rocm_service *rocm_service(struct rocm_library *library, CUstream stream);

// rocm_calls.c

// The start of a structure that describes a call, and that a graph keeps a copy of.
struct rocm_call {
    struct native_work work;
    struct rocm_library *library;
    const char *subject;  // For messages, such as "a product".
    // Enqueues it with the stream's own handle, and returns the library's status.
    int (*perform)(const struct rocm_call *call, void *handle, void *hip_stream);
};

// The library serves the stream. If it refuses the call, that is said, and this gives
// CUDA_ERROR_NOT_SUPPORTED. A captured call is not made until the launch, so it is planned first.
CUresult rocm_call(CUstream stream, struct rocm_call *call, size_t size);

// Asks the library something now, also in a capture, through a handle that never enqueues. False if the
// library does not serve the stream, or if `ask` returns a status other than zero.
bool rocm_plan(struct rocm_library *library, CUstream stream, int (*ask)(void *question, void *handle),
               void *question);
