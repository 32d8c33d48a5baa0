#include "plan.h"

#include "../base/handle.h"
#include "hipfft.h"
#include "transform.h"

struct plan {
    struct problem problem;  // Its rank is zero until the plan is made.
    CUcontext context;
    CUstream stream;
    bool program_gives_work;
    void *work, *own_work;
    struct hipfft_plan in_hipfft;
    struct preparation preparation;
};

static struct numbered plans = NO_NUMBERS;

static int plan_find(int handle, struct plan **plan) {
    return (*plan = number_find(&plans, handle)) ? SUCCESS : INVALID_PLAN;
}

bool plan_exists(int handle) {
    return number_find(&plans, handle);
}

int plan_create(int *handle) {
    REQUIRE_OR(handle, INVALID_VALUE);
    struct plan *plan = calloc(1, sizeof *plan);
    REQUIRE_OR(plan, ALLOC_FAILED);
    *handle = number_give(&plans, plan);
    if (!*handle)
        free(plan);
    return *handle ? SUCCESS : ALLOC_FAILED;
}

static void free_work(struct plan *plan) {
    if (plan->own_work)
        cuMemFree_v2((CUdeviceptr)plan->own_work);
    plan->work = plan->own_work = NULL;
}

int plan_destroy(int handle) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    number_withdraw(&plans, handle);
    hipfft_destroy(plan->in_hipfft);
    release_preparation(&plan->preparation);
    free_work(plan);
    free(plan);
    return SUCCESS;
}

int plan_make(int handle, const struct problem *problem, size_t *work_size) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    REQUIRE_OR(!plan->problem.rank, INVALID_PLAN);
    REQUIRE_OR(!gpu_attach(NULL, &plan->context), INTERNAL_ERROR);
    size_t bytes = work_bytes(problem);
    // An earlier attempt may have found no memory.
    hipfft_destroy(plan->in_hipfft);
    release_preparation(&plan->preparation);
    plan->in_hipfft = hipfft_plan(problem);
    bool may_be_ours = !plan->in_hipfft.handle || !problem->is_packed;
    if (may_be_ours)
        TRY(prepare(problem, &plan->preparation));
    if (may_be_ours && bytes && !plan->program_gives_work) {
        REQUIRE_OR(!cuMemAlloc_v2((CUdeviceptr *)&plan->own_work, bytes), ALLOC_FAILED);
        plan->work = plan->own_work;
    }
    plan->problem = *problem;
    SET_OPTIONAL(work_size, bytes);
    return SUCCESS;
}

EXPORT int cufftGetSize(int handle, size_t *work_size) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    REQUIRE_OR(plan->problem.rank, INVALID_PLAN);
    REQUIRE_OR(work_size, INVALID_VALUE);
    *work_size = work_bytes(&plan->problem);
    return SUCCESS;
}

EXPORT int cufftSetAutoAllocation(int handle, int allocates) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    plan->program_gives_work = !allocates;
    return SUCCESS;
}

EXPORT int cufftSetWorkArea(int handle, void *work) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    free_work(plan);
    plan->work = work;
    return SUCCESS;
}

EXPORT int cufftSetStream(int handle, CUstream stream) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    plan->stream = stream;
    return SUCCESS;
}

static int run(struct plan *plan, void *in, void *out, int direction) {
    const struct problem *problem = &plan->problem;
    REQUIRE_OR(problem->rank, INVALID_PLAN);
    direction = !is_complex(problem->in.type)    ? FORWARD
                : !is_complex(problem->out.type) ? INVERSE
                                                 : direction;
    REQUIRE_OR(in && out && (direction == FORWARD || direction == INVERSE), INVALID_VALUE);
    REQUIRE_OR((uintptr_t)in % facts_of(problem->in.type).size == 0, INVALID_VALUE);
    REQUIRE_OR((uintptr_t)out % facts_of(problem->out.type).size == 0, INVALID_VALUE);
    CUcontext current;
    REQUIRE_OR(!gpu_attach(plan->context, &current), EXECUTION_FAILED);
    struct execution execution = {
        .in = in, .out = out, .work = plan->work, .direction = direction, .stream = plan->stream};
    // hipFFT takes only some layouts in place, and would say so too late for a graph.
    if (plan->in_hipfft.handle && (problem->is_packed || in != out))
        return hipfft_execute(plan->in_hipfft, problem, execution);
    REQUIRE_OR(plan->work || !work_bytes(problem), NO_WORKSPACE);
    return execute(problem, &plan->preparation, execution);
}

EXPORT int cufftXtExec(int handle, void *in, void *out, int direction) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    return run(plan, in, out, direction);
}

static int run_typed(int handle, void *in, int in_type, void *out, int out_type, int direction) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    REQUIRE_OR(plan->problem.rank, INVALID_PLAN);
    REQUIRE_OR(plan->problem.in.type == in_type && plan->problem.out.type == out_type, INVALID_VALUE);
    return run(plan, in, out, direction);
}

#define COMPLEX_EXECUTION(name, type)                                                                        \
    EXPORT int name(int handle, void *in, void *out, int direction) {                                        \
        return run_typed(handle, in, type, out, type, direction);                                            \
    }
#define REAL_EXECUTION(name, in_type, out_type)                                                              \
    EXPORT int name(int handle, void *in, void *out) {                                                       \
        return run_typed(handle, in, in_type, out, out_type, 0);                                             \
    }
COMPLEX_EXECUTION(cufftExecC2C, C_32F)
COMPLEX_EXECUTION(cufftExecZ2Z, C_64F)
REAL_EXECUTION(cufftExecR2C, R_32F, C_32F)
REAL_EXECUTION(cufftExecC2R, C_32F, R_32F)
REAL_EXECUTION(cufftExecD2Z, R_64F, C_64F)
REAL_EXECUTION(cufftExecZ2D, C_64F, R_64F)
