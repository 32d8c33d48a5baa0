// The driver's life in a process: start-up, fork and exit.
#include <pthread.h>

#include "../device/context.h"
#include "entry_points.h"
#include "../core/environment.h"
#include "../core/exemption.h"
#include "../stream/hold.h"
#include "../launch/relaunch.h"
#include "../stream/script.h"

static CUresult start_result;

// A GPU cannot be shared across a fork, so the child's calls fail as they do on NVIDIA's driver.
static void after_fork_in_child(void) {
    driver_state = DRIVER_FORKED;
    relaunch_unbind();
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

CUresult api_cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    REQUIRE(flags == 0);
    REQUIRE_OR(driver_state != DRIVER_FORKED, CUDA_ERROR_NOT_INITIALIZED);
    REQUIRE_OR(driver_state != DRIVER_EXITING, CUDA_ERROR_DEINITIALIZED);
    pthread_once(&once, start);
    return start_result;
}

CUresult api_cuDriverGetVersion(int *version) {
    REQUIRE(version);
    *version = DRIVER_VERSION;
    return CUDA_SUCCESS;
}
