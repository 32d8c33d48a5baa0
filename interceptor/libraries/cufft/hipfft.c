#include "hipfft.h"

#include "../base/handle.h"
#include "../base/rocm.h"
#include "hipfft_api.h"
#include "transform.h"

static struct {
#define X(name, parameters) int(*name) parameters;
    HIPFFT_FUNCTIONS(X)
#undef X
} hipfft;

static struct numbered plans = NO_NUMBERS;

#define X(name, parameters) {"hipfft" #name, &hipfft.name},
static const struct rocm_function functions[] = {HIPFFT_FUNCTIONS(X)};
// It compiles its own kernels for any card.
static struct rocm_library library = {.name = "hipFFT", .stem = "hipfft", ROCM_FUNCTIONS(functions)};

// It guards a plan's stream until its transform is enqueued.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// The cufftType, or zero for half precision.
static int type_of(const struct problem *problem) {
    for (size_t i = 0; i < TRANSFORM_TYPES; i++)
        if (transform_types[i].in == problem->in.type && transform_types[i].out == problem->out.type)
            return transform_types[i].code;
    return 0;
}

struct hipfft_plan hipfft_plan(const struct problem *p) {
    struct hipfft_plan plan = {}, none = {};
    size_t work_size;
    if (!type_of(p) || !rocm_service(&library, NULL) || hipfft.Create(&plan.handle))
        return none;
#define SIDE(x) p->is_packed ? NULL : p->x.embedding, p->is_packed ? 1 : p->x.stride, p->x.distance
    if (!hipfft.MakePlanMany64(plan.handle, p->rank, p->lengths, SIDE(in), SIDE(out), type_of(p), p->batches,
                               &work_size) &&
        (!is_complex(p->out.type) || !cuMemAlloc_v2(&plan.spare_input, input_bytes(p, false))) &&
        (plan.number = number_give(&plans, plan.handle)))
        return plan;
    hipfft_destroy(plan);
    return none;
}

void hipfft_destroy(struct hipfft_plan plan) {
    number_withdraw(&plans, plan.number);
    if (plan.handle)
        hipfft.Destroy(plan.handle);
    if (plan.spare_input)
        cuMemFree_v2(plan.spare_input);
}

struct transform {
    struct native_work work;
    int plan_number, type;
    struct execution execution;
};

static int call(void *plan, int type, struct execution e) {
    switch (type) {
    case C2C: return hipfft.ExecC2C(plan, e.in, e.out, e.direction);
    case Z2Z: return hipfft.ExecZ2Z(plan, e.in, e.out, e.direction);
    case R2C: return hipfft.ExecR2C(plan, e.in, e.out);
    case C2R: return hipfft.ExecC2R(plan, e.in, e.out);
    case D2Z: return hipfft.ExecD2Z(plan, e.in, e.out);
    default: return hipfft.ExecZ2D(plan, e.in, e.out);
    }
}

static CUresult run_transform(const struct native_work *work, void *stream, struct native_state *_Atomic *) {
    const struct transform *transform = (const struct transform *)work;
    void *plan = number_find(&plans, transform->plan_number);
    REQUIRE_OR(plan, CUDA_ERROR_INVALID_HANDLE);
    pthread_mutex_lock(&lock);
    int status = hipfft.SetStream(plan, stream) ?: call(plan, transform->type, transform->execution);
    pthread_mutex_unlock(&lock);
    if (status)
        say_once("hipFFT refused a transform with status %d", status);
    return status ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

int hipfft_execute(struct hipfft_plan plan, const struct problem *problem, struct execution execution) {
    if (plan.spare_input && execution.in != execution.out) {
        TRY(STATUS_OF(cuMemcpyAsync(plan.spare_input, (CUdeviceptr)execution.in, input_bytes(problem, false),
                                    execution.stream)));
        execution.in = (void *)plan.spare_input;
    }
    struct transform transform = {.work = {.run = run_transform, .size = sizeof transform},
                                  .plan_number = plan.number,
                                  .type = type_of(problem),
                                  .execution = execution};
    return STATUS_OF(rocm_submit(execution.stream, &transform.work));
}
