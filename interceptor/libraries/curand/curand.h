// What the parts of cuRAND share.
#pragma once

#include "../base/gpu.h"
#include "../base/status.h"

typedef enum {
    SUCCESS = 0,
    NOT_INITIALIZED = 101,
    ALLOC_FAILED = 102,
    TYPE_ERROR = 103,
    INVALID_VALUE = 104,  // CURAND_STATUS_OUT_OF_RANGE
    LENGTH_NOT_MULTIPLE = 105,
    EXECUTION_FAILED = 201,  // CURAND_STATUS_LAUNCH_FAILURE
    INITIALIZATION_FAILED = 203,
    NOT_SUPPORTED = 204,  // CURAND_STATUS_ARCH_MISMATCH, since cuRAND has no "not supported".
} curandStatus_t;

// As EXPECT, for the mistakes that have a status of their own.
#define EXPECT_OR(condition, status, expectation) TRY((condition) ? 0 : (say_invalid(expectation), status))

#define EXPECT_LAMBDA(lambda) EXPECT(lambda > 0 && lambda <= 400000)
