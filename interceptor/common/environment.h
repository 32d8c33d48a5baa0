// Every variable of the environment that the driver and NVML read. docs/settings.md has redwarp's own.
#pragma once

#include "common.h"

enum environment_variable {
    ENV_CACHE_DIR,
    ENV_CAPTURE,
    ENV_CAPTURE_FILE,
    ENV_CAPTURE_LAUNCH,
    ENV_DISABLE,
    ENV_EVENTS,
    ENV_GPU,
    ENV_HIP,
    ENV_KERNEL_TIMEOUT_MS,
    ENV_OPTIMISE,
    ENV_PREFER,
    ENV_PYTHON,
    ENV_SOCKET,
    ENV_SPECIALISE_AFTER,
    ENV_SYNC,
    // CUDA's, ROCm's and the system's.
    ENV_CUDA_DEVICE_MAX_CONNECTIONS,
    ENV_CUDA_DEVICE_ORDER,
    ENV_CUDA_LAUNCH_BLOCKING,
    ENV_CUDA_VISIBLE_DEVICES,
    ENV_GPU_MAX_HW_QUEUES,
    ENV_HSA_ENABLE_DXG_DETECTION,
    ENV_HSA_ENABLE_IPC_MODE_LEGACY,
    ENV_HSA_OVERRIDE_GFX_VERSION,
    ENV_ROCM_PATH,
    ENV_XDG_RUNTIME_DIR,
};

static inline const char *environment_name(enum environment_variable variable) {
    static const char *const names[] = {
        [ENV_CACHE_DIR] = "REDWARP_CACHE_DIR",
        [ENV_CAPTURE] = "REDWARP_CAPTURE",
        [ENV_CAPTURE_FILE] = "REDWARP_CAPTURE_FILE",
        [ENV_CAPTURE_LAUNCH] = "REDWARP_CAPTURE_LAUNCH",
        [ENV_DISABLE] = "REDWARP_DISABLE",
        [ENV_EVENTS] = "REDWARP_EVENTS",
        [ENV_GPU] = "REDWARP_GPU",
        [ENV_HIP] = "REDWARP_HIP",
        [ENV_KERNEL_TIMEOUT_MS] = "REDWARP_KERNEL_TIMEOUT_MS",
        [ENV_OPTIMISE] = "REDWARP_OPTIMISE",
        [ENV_PREFER] = "REDWARP_PREFER",
        [ENV_PYTHON] = "REDWARP_PYTHON",
        [ENV_SOCKET] = "REDWARP_SOCKET",
        [ENV_SPECIALISE_AFTER] = "REDWARP_SPECIALISE_AFTER",
        [ENV_SYNC] = "REDWARP_SYNC",
        [ENV_CUDA_DEVICE_MAX_CONNECTIONS] = "CUDA_DEVICE_MAX_CONNECTIONS",
        [ENV_CUDA_DEVICE_ORDER] = "CUDA_DEVICE_ORDER",
        [ENV_CUDA_LAUNCH_BLOCKING] = "CUDA_LAUNCH_BLOCKING",
        [ENV_CUDA_VISIBLE_DEVICES] = "CUDA_VISIBLE_DEVICES",
        [ENV_GPU_MAX_HW_QUEUES] = "GPU_MAX_HW_QUEUES",
        [ENV_HSA_ENABLE_DXG_DETECTION] = "HSA_ENABLE_DXG_DETECTION",
        [ENV_HSA_ENABLE_IPC_MODE_LEGACY] = "HSA_ENABLE_IPC_MODE_LEGACY",
        [ENV_HSA_OVERRIDE_GFX_VERSION] = "HSA_OVERRIDE_GFX_VERSION",
        [ENV_ROCM_PATH] = "ROCM_PATH",
        [ENV_XDG_RUNTIME_DIR] = "XDG_RUNTIME_DIR",
    };
    return names[variable];
}

// NULL if it is not set. Nothing is remembered, since a program may change its environment.
static inline char *environment_get(enum environment_variable variable) {
    return getenv(environment_name(variable));
}

// Whether it is set, and not empty.
static inline bool environment_has(enum environment_variable variable) {
    const char *value = environment_get(variable);
    return value && *value;
}

static inline bool environment_is(enum environment_variable variable, const char *wanted) {
    const char *value = environment_get(variable);
    return value && !strcmp(value, wanted);
}
