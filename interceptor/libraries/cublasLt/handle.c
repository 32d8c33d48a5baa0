// cuBLASLt's handle, which has no settings, and what it tells of itself.
#include "../base/gpu.h"
#include "../blas/status.h"

// Only its address matters.
static char the_handle;

EXPORT int cublasLtCreate(void **handle) {
    ENTER();
    EXPECT(handle);
    CUcontext context;
    REQUIRE_OR(!gpu_attach(NULL, &context), NOT_INITIALIZED);
    *handle = &the_handle;
    return SUCCESS;
}

EXPORT int cublasLtDestroy(void *handle) {
    return handle ? SUCCESS : NOT_INITIALIZED;
}

EXPORT size_t cublasLtGetVersion(void) {
    return blas_version.major * 10000 + blas_version.minor * 100 + blas_version.patch;
}

EXPORT size_t cublasLtGetCudartVersion(void) {
    return runtime_version;
}

EXPORT int cublasLtGetProperty(int property, int *value) {
    return version_property(blas_version, property, value) ? SUCCESS : INVALID_VALUE;
}

EXPORT const char *cublasLtGetStatusName(int status) {
    return status_text(blas_statuses, status)->name;
}

EXPORT const char *cublasLtGetStatusString(int status) {
    return status_text(blas_statuses, status)->description;
}
