// NVML's error codes, and how its functions are exported.
#pragma once

#include "card.h"

#define EXPORT __attribute__((visibility("default")))

// X(name, value, description)
#define NVML_ERRORS(X)                                                                                       \
    X(NVML_SUCCESS, 0, "Success")                                                                            \
    X(NVML_ERROR_UNINITIALIZED, 1, "Uninitialized")                                                          \
    X(NVML_ERROR_INVALID_ARGUMENT, 2, "Invalid Argument")                                                    \
    X(NVML_ERROR_NOT_SUPPORTED, 3, "Not Supported")                                                          \
    X(NVML_ERROR_NOT_FOUND, 6, "Not Found")                                                                  \
    X(NVML_ERROR_INSUFFICIENT_SIZE, 7, "Insufficient Size")                                                  \
    X(NVML_ERROR_DRIVER_NOT_LOADED, 9, "Driver Not Loaded")                                                  \
    X(NVML_ERROR_GPU_IS_LOST, 15, "GPU is lost")                                                             \
    X(NVML_ERROR_ARGUMENT_VERSION_MISMATCH, 25, "Argument Version Mismatch")

// TRY and REQUIRE_OR serve these codes too, since success is zero.
typedef CUresult nvmlReturn_t;
enum {
#define X(name, value, description) name = value,
    NVML_ERRORS(X)
#undef X
};

#define REQUIRE_ARGUMENT(condition) REQUIRE_OR(condition, NVML_ERROR_INVALID_ARGUMENT)

// An older name of a function whose parameters did not change.
#define ALIAS(old, new) EXPORT __typeof__(new) old __attribute__((alias(#new)))
