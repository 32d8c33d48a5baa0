// The statuses and the version that cuBLAS and cuBLASLt share.
#pragma once

#include "../base/status.h"

enum {
    SUCCESS = 0,
    NOT_INITIALIZED = 1,
    ALLOC_FAILED = 3,
    INVALID_VALUE = 7,
    MAPPING_ERROR = 11,
    EXECUTION_FAILED = 13,
    NOT_SUPPORTED = 15,
};

extern const struct status_text blas_statuses[];
extern const struct version blas_version;
extern const int runtime_version;
