#include "process.h"

#include <pthread.h>

#include "../backend/rocm_environment.h"
#include "../context/script.h"
#include "../core/generation.h"
#include "../device/discovery.h"
#include "../stream/hold.h"
#include "call.h"
#include "context_lifetime.h"
#include "exemption.h"

static CUresult start_result;

// A GPU cannot be shared across a fork, so the child's calls fail as they do on NVIDIA's driver.
static void after_fork_in_child(void) {
    driver_state = DRIVER_FORKED;
    generations.streams++;
}

// HIP's destructors run after this and the CUDA runtime's teardown after those, so this is the last moment
// at which HIP may be called.
static void at_exit(void) {
    if (driver_state == DRIVER_READY && driver_close()) {
        contexts_finish_output();
        scripts_stop();
        if (holds_are_pending())
            hip_outlast_exit();  // Their gates are in its memory.
        driver_unlock();
    }
}

static CUresult open_devices(void) {
    REQUIRE_OR(!is_exempt(), CUDA_ERROR_NO_DEVICE);
    TRY(with_rocm_environment(hip_load));
    TRY(devices_discover());
    for (int i = 0; i < device_count; i++)
        TRY(context_new(&devices[i], &devices[i].primary));
    return CUDA_SUCCESS;
}

static void start(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
    start_result = open_devices();
    if (start_result == CUDA_SUCCESS) {
        activity_start();
        atexit(at_exit);
        driver_state = DRIVER_READY;
    }
}

CUresult driver_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return start_result;
}
