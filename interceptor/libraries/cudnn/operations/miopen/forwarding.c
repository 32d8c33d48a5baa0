#include "forwarding.h"

#include <search.h>

#include "../../../base/rocm.h"
#include "../../../base/scratch.h"
#include "api.h"
#include "problem.h"

static struct {
#define X(name, parameters) int(*name) parameters;
    MIOPEN_FUNCTIONS(X)
#undef X
} miopen;

#define X(name, parameters) {"miopen" #name, &miopen.name},
static const struct rocm_function functions[] = {MIOPEN_FUNCTIONS(X)};

#define IN_DIRECTION(direction, name)                                                                        \
    ((direction) == FORWARD   ? miopen.ConvolutionForward##name                                              \
     : (direction) == TO_DATA ? miopen.ConvolutionBackwardData##name                                         \
                              : miopen.ConvolutionBackwardWeights##name)

static int create_handle(void **handle, void *stream) {
    return miopen.CreateWithStream(handle, stream);
}

static int destroy_handle(void *handle) {
    return miopen.Destroy(handle);
}

// It compiles its own kernels for any card, but many of its solvers end in rocBLAS.
static struct rocm_library library = {.name = "MIOpen",
                                      .stem = "MIOpen",
                                      ROCM_FUNCTIONS(functions),
                                      .uses_rocblas = true,
                                      .create_handle = create_handle,
                                      .destroy_handle = destroy_handle};

struct descriptors {
    void *tensors[TENSORS], *convolution;
};

static void release(struct descriptors *made) {
    for (int i = 0; i < TENSORS && made->tensors[i]; i++)
        miopen.DestroyTensorDescriptor(made->tensors[i]);
    if (made->convolution)
        miopen.DestroyConvolutionDescriptor(made->convolution);
}

static int describe(const struct miopen_problem *p, struct descriptors *made) {
    for (int i = 0; i < TENSORS; i++) {
        TRY(miopen.CreateTensorDescriptor(&made->tensors[i]));
        TRY(miopen.SetNdTensorDescriptorWithLayout(made->tensors[i], p->type, p->layout, p->sizes[i],
                                                   2 + p->axes));
    }
    TRY(miopen.CreateConvolutionDescriptor(&made->convolution));
    TRY(miopen.InitConvolutionNdDescriptor(made->convolution, p->axes, p->padding, p->strides, p->dilations,
                                           MIOPEN_CROSS_CORRELATION));
    TRY(miopen.SetConvolutionGroupCount(made->convolution, p->groups));
    // Our cuDNN tells programs that each of its algorithms and engines repeats its results.
    return miopen.SetConvolutionAttribute(made->convolution, MIOPEN_DETERMINISTIC, true);
}

// Choosing a solver

// Some solvers compile their kernels only as they first run, so nothing else proves that one works.
enum standing { UNTRIED, PROVEN, REFUSED };

struct plan {
    const struct rocm_service *service;
    struct miopen_problem problem;
    struct miopen_solution solution;
    _Atomic enum standing standing;
};

// The naive solvers are MIOpen's references, with a thread for each result. The solvers by products add a
// filter's gradient up image by image, in the filter's own type.
static bool is_worthwhile(const struct miopen_problem *p, struct miopen_solution solution) {
    bool is_naive =
        solution.solver >= MIOPEN_FIRST_NAIVE_SOLVER && solution.solver <= MIOPEN_LAST_NAIVE_SOLVER;
    return !is_naive && !(solution.algorithm == MIOPEN_BY_PRODUCTS && p->direction == TO_FILTER &&
                          p->type != MIOPEN_F32 && p->sizes[FIRST_INPUT][0] > 1);
}

// The immediate mode ranks solvers by MIOpen's tables and estimates. It runs none of them.
static int choose(void *question, void *handle) {
    struct plan *plan = question;
    __attribute__((cleanup(release))) struct descriptors made = {};
    size_t count = 0;
    TRY(describe(&plan->problem, &made));
    TRY(IN_DIRECTION(plan->problem.direction, GetSolution)(handle, made.tensors[FIRST_INPUT],
                                                           made.tensors[SECOND_INPUT], made.convolution,
                                                           made.tensors[RESULT], 1, &count, &plan->solution));
    return count && is_worthwhile(&plan->problem, plan->solution) ? 0 : MIOPEN_NOT_IMPLEMENTED;
}

static int compare(const void *a, const void *b) {
    const struct plan *x = a, *y = b;
    return memcmp(&x->service, &y->service, sizeof x->service)
               ?: memcmp(&x->problem, &y->problem, sizeof x->problem);
}

// Choosing reads MIOpen's databases, so each answer is kept, as MIOpen keeps each problem's kernels.
static struct plan *plan_for(CUstream stream, struct plan *wanted) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *plans;
    pthread_mutex_lock(&lock);
    struct plan **known = tfind(wanted, &plans, compare), *plan = known ? *known : NULL;
    if (!plan && (plan = duplicate(wanted, sizeof *wanted))) {
        plan->standing = rocm_plan(&library, stream, choose, plan) ? UNTRIED : REFUSED;
        if (!tsearch(plan, &plans, compare))
            free(plan), plan = NULL;
    }
    pthread_mutex_unlock(&lock);
    return plan;
}

// Convolving

struct convolution_call {
    struct rocm_call call;
    struct plan *plan;
    void *data[TENSORS], *workspace;
};

static int perform(const struct rocm_call *work, void *handle, void *) {
    const struct convolution_call *c = (const struct convolution_call *)work;
    __attribute__((cleanup(release))) struct descriptors made = {};
    TRY(describe(&c->plan->problem, &made));
#define TENSOR(i) made.tensors[i], c->data[i]
    return IN_DIRECTION(c->plan->problem.direction, Immediate)(
        handle, TENSOR(FIRST_INPUT), TENSOR(SECOND_INPUT), made.convolution, TENSOR(RESULT), c->workspace,
        c->plan->solution.workspace_bytes, c->plan->solution.solver);
}

CUresult miopen_convolve(CUstream stream, const struct convolution *convolution) {
    struct convolution_call c = {{.library = &library, .subject = "a convolution", .perform = perform}};
    struct plan wanted = {rocm_service(&library, stream)};
    int is_captured;
    REQUIRE_OR(wanted.service && read_problem(convolution, &wanted.problem, c.data) &&
                   (c.plan = plan_for(stream, &wanted)) && c.plan->standing != REFUSED,
               CUDA_ERROR_NOT_SUPPORTED);
    TRY(cuStreamIsCapturing(stream, &is_captured));
    SCOPED_SCRATCH(workspace, .stream = stream);
    REQUIRE_OR((!is_captured || c.plan->standing == PROVEN) &&
                   !scratch_take(&workspace, c.plan->solution.workspace_bytes),
               CUDA_ERROR_NOT_SUPPORTED);
    c.workspace = workspace.memory;
    CUresult result = rocm_call(stream, &c.call, sizeof c);
    if (!result || result == CUDA_ERROR_NOT_SUPPORTED)
        c.plan->standing = result ? REFUSED : PROVEN;
    return result;
}
