// Handles and their settings.
#include "cublas.h"

enum { LIVE_HANDLE = 0x626c6173, WORKSPACE_ALIGNMENT = 256 };
enum { MATH_MODE_BITS = 31 };

static bool is_live(cublasHandle_t handle) {
    return handle_is_live(handle, LIVE_HANDLE);
}

int handle_use(cublasHandle_t handle) {
    return handle_attach(handle, LIVE_HANDLE) ? SUCCESS : NOT_INITIALIZED;
}

EXPORT cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    CREATE_HANDLE(handle);
    pthread_mutex_init(&(*handle)->lock, NULL);
    return SUCCESS;
}

EXPORT cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    REQUIRE_OR(is_live(handle), NOT_INITIALIZED);
    if (handle->results)
        cuMemFreeHost(handle->results);
    handle_destroy(&handle->base);
    return SUCCESS;
}

// Setting the stream also forgets the workspace.
EXPORT cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
    REQUIRE_OR(is_live(handle), NOT_INITIALIZED);
    handle->base.stream = stream, handle->base.workspace = NULL, handle->base.workspace_bytes = 0;
    return SUCCESS;
}

EXPORT cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t bytes) {
    ENTER();
    REQUIRE_OR(is_live(handle), NOT_INITIALIZED);
    EXPECT((uintptr_t)workspace % WORKSPACE_ALIGNMENT == 0);
    handle->base.workspace = workspace, handle->base.workspace_bytes = workspace ? bytes : 0;
    return SUCCESS;
}

typedef cublasHandle_t Handle;
typedef cublasStatus_t HandleStatus;

GETTER(cublasGetStream_v2, cudaStream_t, base.stream)
SETTING(cublasGetPointerMode_v2, cublasSetPointerMode_v2, cublasPointerMode_t, pointer_mode,
        POINTER_MODE_DEVICE)
// These only permit or advise. Results always have the full precision, and can be reproduced.
SETTING(cublasGetMathMode, cublasSetMathMode, cublasMath_t, math_mode, MATH_MODE_BITS)
SETTING(cublasGetAtomicsMode, cublasSetAtomicsMode, cublasAtomicsMode_t, atomics_mode, 1)
SETTING(cublasGetSmCountTarget, cublasSetSmCountTarget, int, multiprocessor_target, INT32_MAX)

EXPORT cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int *version) {
    ENTER();
    EXPECT(version);
    *version = blas_version.major * 10000 + blas_version.minor * 100 + blas_version.patch;
    return SUCCESS;
}

EXPORT cublasStatus_t cublasGetProperty(libraryPropertyType property, int *value) {
    return version_property(blas_version, property, value) ? SUCCESS : INVALID_VALUE;
}

EXPORT size_t cublasGetCudartVersion(void) {
    return runtime_version;
}

EXPORT const char *cublasGetStatusName(cublasStatus_t status) {
    return status_text(blas_statuses, status)->name;
}

EXPORT const char *cublasGetStatusString(cublasStatus_t status) {
    return status_text(blas_statuses, status)->description;
}

int transfer(int64_t rows, int64_t bytes, const void *from, int64_t from_pitch, void *to, int64_t to_pitch,
             const CUstream *stream) {
    EXPECT(rows >= 0 && bytes >= 0 && from_pitch > 0 && to_pitch > 0);
    if (!rows || !bytes)
        return SUCCESS;
    CUcontext context;
    REQUIRE_OR(!gpu_attach(NULL, &context), NOT_INITIALIZED);
    if (rows == 1 || (from_pitch == bytes && to_pitch == bytes))
        from_pitch = to_pitch = bytes *= rows, rows = 1;
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = (CUdeviceptr)from,
        .srcPitch = from_pitch,
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = (CUdeviceptr)to,
        .dstPitch = to_pitch,
        .WidthInBytes = bytes,
        .Height = rows,
    };
    return (stream ? cuMemcpy2DAsync_v2(&copy, *stream) : cuMemcpy2DUnaligned_v2(&copy)) ? MAPPING_ERROR
                                                                                         : SUCCESS;
}
