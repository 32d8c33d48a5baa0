// cuDNN's handle, and how a call does its work through one.
#pragma once

#include "../base/handle.h"
#include "../base/scratch.h"
#include "operations/job.h"

enum { LIVE_HANDLE = 0x646e6e00 };

typedef struct handle *Handle;

// Sets `*bytes` to the workspace that an operation needs. The operation uses the name `job`.
#define MEASURE(bytes, operation)                                                                            \
    do {                                                                                                     \
        size_t *bytes_ = (bytes);                                                                            \
        struct job *job = &(struct job){.only_measures = true};                                              \
        REQUIRE_OR(bytes_, (say_invalid("a place for the size"), INVALID_VALUE));                            \
        TRY(operation);                                                                                      \
        *bytes_ = job->used;                                                                                 \
    } while (0)

// Checks an operation and then does it. What the program's workspace cannot hold is taken in stream order.
#define PERFORM(handle, memory_given, bytes_given, operation)                                                \
    do {                                                                                                     \
        size_t needed_;                                                                                      \
        REQUIRE_OR(handle_attach(handle, LIVE_HANDLE), NOT_INITIALIZED);                                     \
        MEASURE(&needed_, operation);                                                                        \
        SCOPED_SCRATCH(scratch_, (handle)->stream, memory_given, usable_bytes(memory_given, bytes_given));   \
        TRY(STATUS_OF(scratch_take(&scratch_, needed_)));                                                    \
        struct job *job = &(struct job){.stream = scratch_.stream, .memory = scratch_.memory};               \
        TRY(operation);                                                                                      \
    } while (0)

static inline size_t usable_bytes(const void *workspace, size_t bytes) {
    return workspace && (uintptr_t)workspace % JOB_ALIGNMENT == 0 ? bytes : 0;
}
