#include "status.h"

const struct status_text blas_statuses[] = {
    {SUCCESS, "CUBLAS_STATUS_SUCCESS", "success"},
    {NOT_INITIALIZED, "CUBLAS_STATUS_NOT_INITIALIZED", "the handle or the driver has not been initialised"},
    {ALLOC_FAILED, "CUBLAS_STATUS_ALLOC_FAILED", "memory could not be allocated"},
    {INVALID_VALUE, "CUBLAS_STATUS_INVALID_VALUE", "an argument has an invalid value"},
    {8, "CUBLAS_STATUS_ARCH_MISMATCH", "the GPU lacks a feature that the call needs"},
    {MAPPING_ERROR, "CUBLAS_STATUS_MAPPING_ERROR", "the GPU's memory could not be reached"},
    {EXECUTION_FAILED, "CUBLAS_STATUS_EXECUTION_FAILED", "a kernel could not be run"},
    {14, "CUBLAS_STATUS_INTERNAL_ERROR", "the library failed internally"},
    {NOT_SUPPORTED, "CUBLAS_STATUS_NOT_SUPPORTED", "the function or its options are not supported"},
    {16, "CUBLAS_STATUS_LICENSE_ERROR", "a licence is missing"},
    {},
};
