// What the files of the HIP front share. The numbers are those of HIP 6.
#pragma once

#include <pthread.h>

#include "machine/dispatch.h"
#include "settings.h"

#define HIP_ERRORS(X)                                                                                        \
    X(hipSuccess, 0)                                                                                         \
    X(hipErrorInvalidValue, 1)                                                                               \
    X(hipErrorOutOfMemory, 2)                                                                                \
    X(hipErrorInvalidConfiguration, 9)                                                                       \
    X(hipErrorInvalidPitchValue, 12)                                                                         \
    X(hipErrorInvalidMemcpyDirection, 21)                                                                    \
    X(hipErrorNoDevice, 100)                                                                                 \
    X(hipErrorInvalidDevice, 101)                                                                            \
    X(hipErrorInvalidImage, 200)                                                                             \
    X(hipErrorNoBinaryForGpu, 209)                                                                           \
    X(hipErrorUnsupportedLimit, 215)                                                                         \
    X(hipErrorInvalidHandle, 400)                                                                            \
    X(hipErrorNotFound, 500)                                                                                 \
    X(hipErrorNotReady, 600)                                                                                 \
    X(hipErrorIllegalAddress, 700)                                                                           \
    X(hipErrorContextIsDestroyed, 709)                                                                       \
    X(hipErrorHostMemoryNotRegistered, 713)                                                                  \
    X(hipErrorIllegalInstruction, 715)                                                                       \
    X(hipErrorLaunchFailure, 719)

typedef enum {
#define AS_ENUMERATOR(name, number) name = number,
    HIP_ERRORS(AS_ENUMERATOR)
} hipError_t;

#define MAX_BLOCK_THREADS 1024

struct device {
    const struct target *target;
    int number;
    unsigned flags; // how the host would wait
    u64 bytes_used;
    size_t stack_bytes, heap_bytes;
    struct stream *null_stream;
};

// One lock guards the whole front. It is let go only to wait, and while a stream does its work.
extern pthread_mutex_t hip_lock;

hipError_t enter_hip(void);
hipError_t leave_hip(hipError_t result);

// Defines an exported function whose body runs under the lock, once the machine has started.
#define HIP_FUNCTION(name, parameters, arguments)                                                            \
    static hipError_t name##_locked parameters;                                                              \
    EXPORT hipError_t name parameters { return leave_hip(enter_hip() ?: name##_locked arguments); }          \
    static hipError_t name##_locked parameters

#define REQUIRE(condition, error)                                                                            \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return error;                                                                                    \
    } while (0)

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        hipError_t failure = (call);                                                                         \
        REQUIRE(!failure, failure);                                                                          \
    } while (0)

struct device *current_device(void);
struct device *device_numbered(int number); // null when there is none

// The handles that the program holds, so that a stale one is an error and not a crash.
enum handle_kind {
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_MODULE,
    HANDLE_FUNCTION,
    HANDLE_PHYSICAL,
    HANDLE_KINDS
};
void add_handle(enum handle_kind kind, void *handle);
void remove_handle(enum handle_kind kind, void *handle);
bool is_handle(enum handle_kind kind, const void *handle);
