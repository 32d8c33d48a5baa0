// The calls that work before cuInit, and without the driver lock.
#include "../lifetime/process.h"
#include "../core/errors.h"
#include "../core/log_callbacks.h"
#include "../core/thread.h"
#include "../cudart/export_tables.h"
#include "entry_points.h"

CUresult api_cuInit(unsigned flags) {
    REQUIRE(flags == 0);
    REQUIRE_OR(driver_state != DRIVER_FORKED, CUDA_ERROR_NOT_INITIALIZED);
    REQUIRE_OR(driver_state != DRIVER_EXITING, CUDA_ERROR_DEINITIALIZED);
    return driver_start();
}

CUresult api_cuDriverGetVersion(int *version) {
    REQUIRE(version);
    *version = DRIVER_VERSION;
    return CUDA_SUCCESS;
}

CUresult api_cuGetErrorName(CUresult code, const char **name) {
    REQUIRE(name);
    *name = error_name(code);
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGetErrorString(CUresult code, const char **description) {
    REQUIRE(description);
    *description = error_description(code);
    return *description ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGetExportTable(const void **table, const CUuuid *uuid) {
    REQUIRE(table && uuid);
    return export_table_find(uuid, table);
}

CUresult api_cuLogsRegisterCallback(CUlogsCallback callback, void *data, CUlogsCallbackHandle *handle) {
    REQUIRE(callback);
    REQUIRE_OR(!this_thread.in_callback, CUDA_ERROR_NOT_PERMITTED);
    return log_callback_add(callback, data, handle);
}

CUresult api_cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
    REQUIRE_OR(!this_thread.in_callback, CUDA_ERROR_NOT_PERMITTED);
    return log_callback_remove(handle);
}
