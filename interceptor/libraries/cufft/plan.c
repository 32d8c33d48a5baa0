#include "plan.h"

#include "../base/handle.h"
#include "provisions.h"

struct plan {
    struct problem problem;  // Its rank is zero until the plan is made.
    CUcontext context;
    CUstream stream;
    bool program_gives_work;
    void *work;
    size_t work_bytes;
    pthread_mutex_t lock;  // Of the provisions, while the plan runs.
    struct provisions *provisions;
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
    struct plan *plan = duplicate(&(struct plan){.lock = PTHREAD_MUTEX_INITIALIZER}, sizeof *plan);
    REQUIRE_OR(plan, ALLOC_FAILED);
    *handle = number_give(&plans, plan);
    if (!*handle)
        free(plan);
    return *handle ? SUCCESS : ALLOC_FAILED;
}

int plan_destroy(int handle) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    number_withdraw(&plans, handle);
    provisions_release(plan->provisions);
    free(plan);
    return SUCCESS;
}

// hipFFT takes only some layouts in place, and would say so too late for a graph.
static bool suits_hipfft(const struct provisions *provisions, const struct problem *problem, bool in_place) {
    return provisions->in_hipfft.handle && (problem->is_packed || !in_place);
}

static int provide(struct plan *plan, const struct problem *problem) {
    struct provisions *provisions;
    bool allocates = !plan->program_gives_work;
    TRY(provisions_find(&plan->provisions, NULL, problem, allocates, &provisions));
    return suits_hipfft(provisions, problem, true) ? SUCCESS
                                                   : provisions_complete(provisions, problem, allocates);
}

int plan_make(int handle, const struct problem *problem, size_t *work_size) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    REQUIRE_OR(!plan->problem.rank, INVALID_PLAN);
    REQUIRE_OR(!gpu_attach(NULL, &plan->context), INTERNAL_ERROR);
    int status = provide(plan, problem);
    if (status) {
        provisions_release(plan->provisions);
        plan->provisions = NULL;
        return status;
    }
    plan->problem = *problem, plan->work_bytes = work_bytes(problem);
    SET_OPTIONAL(work_size, plan->work_bytes);
    return SUCCESS;
}

EXPORT int cufftGetSize(int handle, size_t *work_size) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    REQUIRE_OR(plan->problem.rank, INVALID_PLAN);
    REQUIRE_OR(work_size, INVALID_VALUE);
    *work_size = plan->work_bytes;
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
    provisions_free_work(plan->provisions);
    plan->work = work, plan->program_gives_work = true;
    return SUCCESS;
}

EXPORT int cufftSetStream(int handle, CUstream stream) {
    struct plan *plan;
    TRY(plan_find(handle, &plan));
    plan->stream = stream;
    return SUCCESS;
}

static int enqueue(struct plan *plan, struct execution execution) {
    const struct problem *problem = &plan->problem;
    struct provisions *provisions;
    bool allocates = !plan->program_gives_work;
    TRY(provisions_find(&plan->provisions, execution.stream, problem, allocates, &provisions));
    TRY(provisions_lend(provisions, execution.stream));
    CUresult forwarded = suits_hipfft(provisions, problem, execution.in == execution.out)
                             ? hipfft_execute(&provisions->in_hipfft, problem, execution)
                             : CUDA_ERROR_NOT_SUPPORTED;
    if (forwarded != CUDA_ERROR_NOT_SUPPORTED)
        return STATUS_OF(forwarded);
    TRY(provisions_complete(provisions, problem, allocates));
    execution.work = plan->work ?: (void *)provisions->work;
    REQUIRE_OR(execution.work || !plan->work_bytes, NO_WORKSPACE);
    return execute(problem, &provisions->preparation, execution);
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
    pthread_mutex_lock(&plan->lock);
    int status = enqueue(plan, (struct execution){in, out, .direction = direction, .stream = plan->stream});
    pthread_mutex_unlock(&plan->lock);
    return status;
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
