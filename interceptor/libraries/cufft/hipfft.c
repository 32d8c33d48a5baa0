#include "hipfft.h"

#include "../base/rocm.h"
#include "../base/scratch.h"
#include "hipfft_api.h"
#include "transform.h"

static struct {
#define X(name, parameters) int(*name) parameters;
    HIPFFT_FUNCTIONS(X)
#undef X
} hipfft;

enum { COPY_ALIGNMENT = 256 };

#define X(name, parameters) {"hipfft" #name, &hipfft.name},
static const struct rocm_function functions[] = {HIPFFT_FUNCTIONS(X)};
// It compiles its own kernels for any card.
static struct rocm_library library = {.name = "hipFFT", .stem = "hipfft", ROCM_FUNCTIONS(functions)};

// It guards a plan's stream and work area until its transform is enqueued.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// The cufftType, or zero for half precision.
static int type_of(const struct problem *problem) {
    for (size_t i = 0; i < TRANSFORM_TYPES; i++)
        if (transform_types[i].in == problem->in.type && transform_types[i].out == problem->out.type)
            return transform_types[i].code;
    return 0;
}

struct hipfft_plan hipfft_plan(const struct problem *p, bool with_area) {
    struct hipfft_plan plan = {}, none = {};
    if (!type_of(p) || !rocm_service(&library, NULL) || hipfft.Create(&plan.handle))
        return none;
#define SIDE(x) p->is_packed ? NULL : p->x.embedding, p->is_packed ? 1 : p->x.stride, p->x.distance
    if (hipfft.SetAutoAllocation(plan.handle, false) ||
        hipfft.MakePlanMany64(plan.handle, p->rank, p->lengths, SIDE(in), SIDE(out), type_of(p), p->batches,
                              &plan.work_bytes)) {
        hipfft_destroy(plan);
        return none;
    }
    plan.work_bytes = align_up(plan.work_bytes, COPY_ALIGNMENT);
    plan.copy_bytes = is_complex(p->out.type) ? input_bytes(p, false) : 0;
    size_t bytes = with_area ? plan.work_bytes + plan.copy_bytes : 0;
    if (bytes && cuMemAlloc_v2(&plan.area, bytes))
        plan.area = 0;
    return plan;
}

void hipfft_destroy(struct hipfft_plan plan) {
    if (plan.handle)
        hipfft.Destroy(plan.handle);
}

struct transform {
    struct native_work work;
    void *plan;
    int type;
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
    void *plan = transform->plan, *area = transform->execution.work;
    pthread_mutex_lock(&lock);
    int status = hipfft.SetStream(plan, stream) ?: area ? hipfft.SetWorkArea(plan, area) : 0;
    status = status ?: call(plan, transform->type, transform->execution);
    pthread_mutex_unlock(&lock);
    if (status)
        say_once("hipFFT refused a transform with status %d", status);
    return status ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

// Programs run one plan in several streams at once if they give it work areas, or if cuFFT's needs none.
static bool has_area_for(struct hipfft_plan *plan, CUstream stream) {
    uint64_t id;
    if (!plan->area || cuStreamGetId(stream, &id))
        return false;
    if (!plan->is_area_taken)
        plan->is_area_taken = true, plan->area_stream = id;
    return id == plan->area_stream;
}

CUresult hipfft_execute(struct hipfft_plan *plan, const struct problem *problem, struct execution execution) {
    size_t copied = execution.in == execution.out ? 0 : plan->copy_bytes, bytes = plan->work_bytes + copied;
    SCOPED_SCRATCH(area, .stream = execution.stream);
    if (bytes && has_area_for(plan, execution.stream))
        area.workspace = (void *)plan->area, area.workspace_bytes = bytes;
    REQUIRE_OR(!scratch_take(&area, bytes), CUDA_ERROR_NOT_SUPPORTED);
    execution.work = plan->work_bytes ? area.memory : NULL;
    if (copied) {
        char *copy = (char *)area.memory + plan->work_bytes;
        TRY(cuMemcpyAsync((CUdeviceptr)copy, (CUdeviceptr)execution.in, copied, execution.stream));
        execution.in = copy;
    }
    struct transform transform = {
        {run_transform, sizeof transform}, plan->handle, type_of(problem), execution};
    return rocm_submit(execution.stream, &transform.work);
}
