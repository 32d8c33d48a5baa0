// The objects that tune an algorithm. LAPACK has its own algorithms, so their settings change nothing.
#include "job.h"

enum { LIVE_PARAMS = 0x7061726d, LIVE_JACOBI = 0x6a61636f };
enum { LAST_FUNCTION = 2, LAST_ALGORITHM = 2 };

struct cusolverDnParams {
    uint32_t mark;
};

static bool is_params(cusolverDnParams_t params) {
    return params && params->mark == LIVE_PARAMS;
}

EXPORT cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t *params) {
    ENTER();
    EXPECT(params);
    *params = duplicate(&(struct cusolverDnParams){LIVE_PARAMS}, sizeof **params);
    return *params ? SUCCESS : ALLOC_FAILED;
}

EXPORT cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params) {
    ENTER();
    EXPECT(!params || is_params(params));
    if (params)
        *(volatile uint32_t *)&params->mark = 0;
    free(params);
    return SUCCESS;
}

EXPORT cusolverStatus_t cusolverDnSetAdvOptions(cusolverDnParams_t params, cusolverDnFunction_t function,
                                                cusolverAlgMode_t algorithm) {
    ENTER();
    EXPECT(is_params(params));
    EXPECT(function >= 0 && function <= LAST_FUNCTION);
    EXPECT(algorithm >= 0 && algorithm <= LAST_ALGORITHM);
    return SUCCESS;
}

bool is_jacobi(const struct jacobi *params) {
    return params && params->mark == LIVE_JACOBI;
}

void jacobi_release(struct jacobi *params) {
    if (!params || --params->references)
        return;
    free(params->a.data);
    free(params->b.data);
    free(params);
}

static int jacobi_create(struct jacobi **params) {
    EXPECT(params);
    *params = duplicate(&(struct jacobi){.mark = LIVE_JACOBI, .references = 1}, sizeof **params);
    return *params ? SUCCESS : ALLOC_FAILED;
}

static int jacobi_destroy(struct jacobi *params) {
    EXPECT(!params || is_jacobi(params));
    if (params)
        *(volatile uint32_t *)&params->mark = 0;
    jacobi_release(params);
    return SUCCESS;
}

static int jacobi_set(struct jacobi *params) {
    EXPECT(is_jacobi(params));
    return SUCCESS;
}

static int await_report(cusolverDnHandle_t handle, struct jacobi *params, const void *result) {
    TRY(handle_use(handle));
    EXPECT(is_jacobi(params) && result);
    if (params->was_batched)
        return UNSUPPORTED("the report of a batch");
    return STATUS_OF(cuStreamSynchronize(handle->base.stream));
}

static int jacobi_residual(cusolverDnHandle_t handle, struct jacobi *params, double *residual) {
    TRY(await_report(handle, params, residual));
    *residual = last_residual(params);
    return SUCCESS;
}

static int jacobi_sweeps(cusolverDnHandle_t handle, struct jacobi *params, int *sweeps) {
    TRY(await_report(handle, params, sweeps));
    *sweeps = 0;  // LAPACK's algorithms make none.
    return SUCCESS;
}

#define FUNCTION(name, work, ...)                                                                            \
    EXPORT cusolverStatus_t name(__VA_ARGS__) {                                                              \
        ENTER();                                                                                             \
        return work;                                                                                         \
    }
#define JACOBI(Info, create, destroy, set_tolerance, set_sweeps, set_sorting, get_residual, get_sweeps)      \
    FUNCTION(create, jacobi_create(params), Info *params)                                                    \
    FUNCTION(destroy, jacobi_destroy(params), Info params)                                                   \
    FUNCTION(set_tolerance, jacobi_set(params), Info params, double)                                         \
    FUNCTION(set_sweeps, jacobi_set(params), Info params, int)                                               \
    FUNCTION(set_sorting, jacobi_set(params), Info params, int)                                              \
    FUNCTION(get_residual, jacobi_residual(handle, params, residual), cusolverDnHandle_t handle,             \
             Info params, double *residual)                                                                  \
    FUNCTION(get_sweeps, jacobi_sweeps(handle, params, sweeps), cusolverDnHandle_t handle, Info params,      \
             int *sweeps)

JACOBI(syevjInfo_t, cusolverDnCreateSyevjInfo, cusolverDnDestroySyevjInfo, cusolverDnXsyevjSetTolerance,
       cusolverDnXsyevjSetMaxSweeps, cusolverDnXsyevjSetSortEig, cusolverDnXsyevjGetResidual,
       cusolverDnXsyevjGetSweeps)
JACOBI(gesvdjInfo_t, cusolverDnCreateGesvdjInfo, cusolverDnDestroyGesvdjInfo, cusolverDnXgesvdjSetTolerance,
       cusolverDnXgesvdjSetMaxSweeps, cusolverDnXgesvdjSetSortEig, cusolverDnXgesvdjGetResidual,
       cusolverDnXgesvdjGetSweeps)
