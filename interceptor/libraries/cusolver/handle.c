// Handles and their settings.
#include "cusolver.h"

enum { LIVE_HANDLE = 0x736f6c76 };
enum { DETERMINISTIC = 1, DEFAULT_MATH = 1, EAGER_EMULATION = 2 };
enum { KEPT_STAGING_BYTES = 32 << 20 };  // Pinning takes longer than a small factorisation.

int handle_use(cusolverDnHandle_t handle) {
    return handle_attach(handle, LIVE_HANDLE) ? SUCCESS : NOT_INITIALIZED;
}

EXPORT cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    CREATE_HANDLE(handle);
    CUmemPoolProps on_host = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                              .location.type = CU_MEM_LOCATION_TYPE_HOST};
    if (cuMemPoolCreate(&(*handle)->staging, &on_host)) {
        handle_destroy(&(*handle)->base);
        *handle = NULL;
        return ALLOC_FAILED;
    }
    cuMemPoolSetAttribute((*handle)->staging, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                          &(uint64_t){KEPT_STAGING_BYTES});
    (*handle)->deterministic_mode = DETERMINISTIC, (*handle)->math_mode = DEFAULT_MATH;
    return SUCCESS;
}

EXPORT cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    REQUIRE_OR(handle_is_live(handle, LIVE_HANDLE), NOT_INITIALIZED);
    cuMemPoolDestroy(handle->staging);
    handle_destroy(&handle->base);
    return SUCCESS;
}

typedef cusolverDnHandle_t Handle;
typedef cusolverStatus_t HandleStatus;

// A setting whose two values are 1 and 2.
#define MODE(getter, setter, Type, field)                                                                    \
    GETTER(getter, Type, field)                                                                              \
    EXPORT cusolverStatus_t setter(cusolverDnHandle_t handle, Type mode) {                                   \
        ENTER();                                                                                             \
        REQUIRE_OR(handle_is_live(handle, LIVE_HANDLE), NOT_INITIALIZED);                                    \
        EXPECT(mode == 1 || mode == 2);                                                                      \
        handle->field = mode;                                                                                \
        return SUCCESS;                                                                                      \
    }

GETTER(cusolverDnGetStream, cudaStream_t, base.stream)
STREAM_SETTER(cusolverDnSetStream, cudaStream_t, base.stream)
// These only permit. Results always have the full precision, and can be reproduced.
MODE(cusolverDnGetDeterministicMode, cusolverDnSetDeterministicMode, cusolverDeterministicMode_t,
     deterministic_mode)
MODE(cusolverDnGetMathMode, cusolverDnSetMathMode, cusolverMathMode_t, math_mode)
SETTING(cusolverDnGetEmulationStrategy, cusolverDnSetEmulationStrategy, cudaEmulationStrategy_t,
        emulation_strategy, EAGER_EMULATION)

// cuSolverSp's handles are the same.
#define ALIAS(name, original) EXPORT typeof(original) name __attribute__((alias(#original)));
ALIAS(cusolverSpCreate, cusolverDnCreate)
ALIAS(cusolverSpDestroy, cusolverDnDestroy)
ALIAS(cusolverSpSetStream, cusolverDnSetStream)
ALIAS(cusolverSpGetStream, cusolverDnGetStream)
