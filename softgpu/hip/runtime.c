// Start-up, errors, handles and the choice of device.
#include <search.h>

#include "allocation.h"
#include "stream.h"

#define VERSION 60300000
#define MAX_STACK_BYTES 131056 // what gfx11's scratch allows a lane

enum { LIMIT_STACK = 0, LIMIT_HEAP = 2 };

pthread_mutex_t hip_lock = PTHREAD_MUTEX_INITIALIZER;
static struct device devices[MAX_DEVICES];
static void *handles[HANDLE_KINDS];
static _Thread_local int current;
static _Thread_local hipError_t last_error;

hipError_t enter_hip(void) {
    pthread_mutex_lock(&hip_lock);
    if (devices[0].target)
        return hipSuccess;
    REQUIRE(start_machine(), hipErrorNoDevice);
    count_queues();
    for (unsigned i = 0; i < settings.device_count; i++)
        devices[i] = (struct device){settings.devices[i], i, .stack_bytes = 1024, .heap_bytes = 8 << 20};
    return hipSuccess;
}

hipError_t leave_hip(hipError_t result) {
    pthread_mutex_unlock(&hip_lock);
    if (result && result != hipErrorNotReady)
        last_error = result;
    return result;
}

struct device *current_device(void) { return &devices[current]; }

struct device *device_numbered(int number) {
    return (unsigned)number < settings.device_count ? &devices[number] : NULL;
}

static int compare_handles(const void *left, const void *right) { return (left > right) - (left < right); }

void add_handle(enum handle_kind kind, void *handle) { tsearch(handle, &handles[kind], compare_handles); }

void remove_handle(enum handle_kind kind, void *handle) { tdelete(handle, &handles[kind], compare_handles); }

bool is_handle(enum handle_kind kind, const void *handle) {
    return tfind(handle, &handles[kind], compare_handles);
}

EXPORT const char *hipGetErrorName(hipError_t error) {
    switch (error) {
#define AS_CASE(name, number)                                                                                \
    case name: return #name;
        HIP_ERRORS(AS_CASE)
    }
    return "hipErrorUnknown";
}

EXPORT hipError_t hipGetLastError(void) {
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

static hipError_t answer(int *place, int value) {
    REQUIRE(place, hipErrorInvalidValue);
    *place = value;
    return hipSuccess;
}

HIP_FUNCTION(hipInit, (unsigned flags), (flags)) { return flags ? hipErrorInvalidValue : hipSuccess; }

HIP_FUNCTION(hipRuntimeGetVersion, (int *version), (version)) { return answer(version, VERSION); }

HIP_FUNCTION(hipDriverGetVersion, (int *version), (version)) { return answer(version, VERSION); }

HIP_FUNCTION(hipGetDeviceCount, (int *count), (count)) { return answer(count, settings.device_count); }

HIP_FUNCTION(hipGetDevice, (int *number), (number)) { return answer(number, current); }

HIP_FUNCTION(hipSetDevice, (int number), (number)) {
    REQUIRE(device_numbered(number), hipErrorInvalidDevice);
    current = number;
    return hipSuccess;
}

HIP_FUNCTION(hipSetDeviceFlags, (unsigned flags), (flags)) {
    current_device()->flags = flags;
    return hipSuccess;
}

HIP_FUNCTION(hipGetDeviceFlags, (int *flags), (flags)) { return answer(flags, current_device()->flags); }

// All devices share one address space, so each can reach every other.
HIP_FUNCTION(hipDeviceCanAccessPeer, (int *can, int number, int peer), (can, number, peer)) {
    REQUIRE(device_numbered(number) && device_numbered(peer), hipErrorInvalidDevice);
    return answer(can, number != peer);
}

HIP_FUNCTION(hipDeviceEnablePeerAccess, (int peer, unsigned flags), (peer, flags)) {
    REQUIRE(!flags, hipErrorInvalidValue);
    return device_numbered(peer) && peer != current ? hipSuccess : hipErrorInvalidDevice;
}

static size_t *limit_numbered(int limit) {
    return limit == LIMIT_STACK  ? &devices[current].stack_bytes
           : limit == LIMIT_HEAP ? &devices[current].heap_bytes
                                 : NULL;
}

HIP_FUNCTION(hipDeviceGetLimit, (size_t *value, int limit), (value, limit)) {
    REQUIRE(value && (unsigned)limit <= LIMIT_HEAP, hipErrorInvalidValue);
    REQUIRE(limit_numbered(limit), hipErrorUnsupportedLimit);
    *value = *limit_numbered(limit);
    return hipSuccess;
}

HIP_FUNCTION(hipDeviceSetLimit, (int limit, size_t value), (limit, value)) {
    REQUIRE((unsigned)limit <= LIMIT_HEAP && (limit != LIMIT_STACK || value <= MAX_STACK_BYTES),
            hipErrorInvalidValue);
    REQUIRE(limit_numbered(limit), hipErrorUnsupportedLimit);
    *limit_numbered(limit) = value;
    return hipSuccess;
}

HIP_FUNCTION(hipDeviceReset, (void), ()) {
    reset_streams(current_device());
    free_device_memory(current_device());
    return hipSuccess;
}
