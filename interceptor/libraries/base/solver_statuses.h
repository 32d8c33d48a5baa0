// The statuses to which cuSOLVER and cuSPARSE give the same numbers.
#pragma once

enum {
    SUCCESS = 0,
    NOT_INITIALIZED = 1,
    ALLOC_FAILED = 2,
    INVALID_VALUE = 3,
    EXECUTION_FAILED = 6,
    MATRIX_TYPE_NOT_SUPPORTED = 8,
};
