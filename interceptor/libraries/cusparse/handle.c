// Handles and their settings, and the words for statuses.
#include "sparse.h"

static const struct status_text statuses[] = {
    {SUCCESS, "CUSPARSE_STATUS_SUCCESS", "success"},
    {NOT_INITIALIZED, "CUSPARSE_STATUS_NOT_INITIALIZED", "the handle or the driver has not been initialised"},
    {ALLOC_FAILED, "CUSPARSE_STATUS_ALLOC_FAILED", "memory could not be allocated"},
    {INVALID_VALUE, "CUSPARSE_STATUS_INVALID_VALUE", "an argument has an invalid value"},
    {4, "CUSPARSE_STATUS_ARCH_MISMATCH", "the GPU lacks a feature that the call needs"},
    {5, "CUSPARSE_STATUS_MAPPING_ERROR", "the GPU's memory could not be reached"},
    {EXECUTION_FAILED, "CUSPARSE_STATUS_EXECUTION_FAILED", "a kernel could not be run"},
    {7, "CUSPARSE_STATUS_INTERNAL_ERROR", "the library failed internally"},
    {MATRIX_TYPE_NOT_SUPPORTED, "CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED",
     "the matrix type is not supported"},
    {ZERO_PIVOT, "CUSPARSE_STATUS_ZERO_PIVOT", "an entry of the diagonal is missing or zero"},
    {NOT_SUPPORTED, "CUSPARSE_STATUS_NOT_SUPPORTED", "the function or its options are not supported"},
    {INSUFFICIENT_RESOURCES, "CUSPARSE_STATUS_INSUFFICIENT_RESOURCES", "a buffer or an index is too small"},
    {},
};

EXPORT const char *cusparseGetErrorName(cusparseStatus_t status) {
    return status_text(statuses, status)->name;
}

EXPORT const char *cusparseGetErrorString(cusparseStatus_t status) {
    return status_text(statuses, status)->description;
}

int handle_use(cusparseHandle_t handle) {
    if (handle_attach(handle, LIVE_HANDLE))
        return SUCCESS;
    say_invalid("a handle from cusparseCreate");
    return NOT_INITIALIZED;
}

EXPORT cusparseStatus_t cusparseCreate(cusparseHandle_t *handle) {
    CREATE_HANDLE(handle);
    return SUCCESS;
}

EXPORT cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) {
    REQUIRE_OR(handle_is_live(handle, LIVE_HANDLE), NOT_INITIALIZED);
    handle_destroy(&handle->base);
    return SUCCESS;
}

typedef cusparseHandle_t Handle;
typedef cusparseStatus_t HandleStatus;

GETTER(cusparseGetStream, cudaStream_t, base.stream)
STREAM_SETTER(cusparseSetStream, cudaStream_t, base.stream)
SETTING(cusparseGetPointerMode, cusparseSetPointerMode, cusparsePointerMode_t, pointer_mode,
        POINTER_MODE_DEVICE)
