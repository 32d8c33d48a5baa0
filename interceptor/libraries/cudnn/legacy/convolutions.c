// Convolutions. Every algorithm that a program can name is the same one.
#include "../operations/convolution.h"
#include "../operations/normalisation.h"
#include "descriptors.h"

enum { TRUE_CONVOLUTION, CROSS_CORRELATION };

typedef struct {
    struct window window;
    int mode, compute_type, math_type, groups, reorder_type;
} Convolution;

DESCRIPTOR(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor, Convolution, .groups = 1)
FIELD(cudnnGetConvolutionGroupCount, cudnnSetConvolutionGroupCount, Convolution, int, groups)
FIELD(cudnnGetConvolutionMathType, cudnnSetConvolutionMathType, Convolution, int, math_type)
FIELD(cudnnGetConvolutionReorderType, cudnnSetConvolutionReorderType, Convolution, int, reorder_type)

static int set(Convolution *descriptor, int axes, const int *padding, const int *strides,
               const int *dilations, int mode, int compute_type) {
    EXPECT(descriptor && axes > 0 && padding && strides && dilations);
    EXPECT(mode == TRUE_CONVOLUTION || mode == CROSS_CORRELATION);
    if (axes > SPATIAL_AXES)
        return UNSUPPORTED("more than three spatial dimensions");
    struct window window = {axes};
    for (int a = 0; a < axes; a++) {
        EXPECT(padding[a] >= 0 && strides[a] > 0 && dilations[a] > 0);
        window.before[a] = window.after[a] = padding[a];
        window.strides[a] = strides[a], window.dilations[a] = dilations[a];
    }
    descriptor->window = window, descriptor->mode = mode, descriptor->compute_type = compute_type;
    return SUCCESS;
}

EXPORT int cudnnSetConvolutionNdDescriptor(Convolution *descriptor, int axes, const int *padding,
                                           const int *strides, const int *dilations, int mode,
                                           int compute_type) {
    ENTER();
    return set(descriptor, axes, padding, strides, dilations, mode, compute_type);
}

EXPORT int cudnnSetConvolution2dDescriptor(Convolution *descriptor, int h_padding, int w_padding,
                                           int h_stride, int w_stride, int h_dilation, int w_dilation,
                                           int mode, int compute_type) {
    ENTER();
    return set(descriptor, 2, (int[]){h_padding, w_padding}, (int[]){h_stride, w_stride},
               (int[]){h_dilation, w_dilation}, mode, compute_type);
}

EXPORT int cudnnGetConvolutionNdDescriptor(const Convolution *descriptor, int room, int *axes, int *padding,
                                           int *strides, int *dilations, int *mode, int *compute_type) {
    ENTER();
    EXPECT(descriptor);
    SET_OPTIONAL(axes, descriptor->window.axes);
    copy_sizes(padding, descriptor->window.before, MIN(room, descriptor->window.axes));
    copy_sizes(strides, descriptor->window.strides, MIN(room, descriptor->window.axes));
    copy_sizes(dilations, descriptor->window.dilations, MIN(room, descriptor->window.axes));
    SET_OPTIONAL(mode, descriptor->mode);
    SET_OPTIONAL(compute_type, descriptor->compute_type);
    return SUCCESS;
}

EXPORT int cudnnGetConvolution2dDescriptor(const Convolution *descriptor, int *h_padding, int *w_padding,
                                           int *h_stride, int *w_stride, int *h_dilation, int *w_dilation,
                                           int *mode, int *compute_type) {
    ENTER();
    EXPECT(descriptor);
    scatter_two(descriptor->window.before, h_padding, w_padding);
    scatter_two(descriptor->window.strides, h_stride, w_stride);
    scatter_two(descriptor->window.dilations, h_dilation, w_dilation);
    return cudnnGetConvolutionNdDescriptor(descriptor, 0, NULL, NULL, NULL, NULL, mode, compute_type);
}

static int shape_of_output(const Convolution *how, const Tensor *x, const Tensor *w, struct tensor *y) {
    EXPECT(how && is_set(x) && is_set(w));
    TRY(convolved_shape(how->window, x->tensor, w->tensor, y));
    EXPECT(x->tensor.sizes[1] == how->groups * w->tensor.sizes[1]);
    return SUCCESS;
}

EXPORT int cudnnGetConvolutionNdForwardOutputDim(const Convolution *how, const Tensor *x, const Tensor *w,
                                                 int rank, int *sizes) {
    ENTER();
    struct tensor y;
    TRY(shape_of_output(how, x, w, &y));
    EXPECT(sizes && rank == y.rank);
    copy_sizes(sizes, y.sizes, rank);
    return SUCCESS;
}

EXPORT int cudnnGetConvolution2dForwardOutputDim(const Convolution *how, const Tensor *x,
                                                 const Tensor *filter, int *n, int *c, int *h, int *w) {
    ENTER();
    struct tensor y;
    TRY(shape_of_output(how, x, filter, &y));
    EXPECT(y.rank == 4);
    scatter_four(y.sizes, n, c, h, w);
    return SUCCESS;
}

struct problem {
    enum direction direction;
    const Convolution *how;
    const Tensor *x, *w, *y;
};

static int describe(struct problem p, const void *x, const void *w, const void *y, struct convolution *c) {
    EXPECT(is_set(p.y));
    TRY(shape_of_output(p.how, p.x, p.w, &c->y));
    *c = (struct convolution){p.direction,  view(p.x, x),  view(p.w, w),
                              view(p.y, y), p.how->window, p.how->mode == TRUE_CONVOLUTION};
    return SUCCESS;
}

static int measure(struct problem problem, size_t *bytes) {
    struct convolution c;
    TRY(describe(problem, NULL, NULL, NULL, &c));
    MEASURE(bytes, convolve(job, c));
    return SUCCESS;
}

static int perform(Handle handle, struct problem problem, const void *x, const void *w, const void *y,
                   const void *alpha, const void *beta, void *workspace, size_t workspace_bytes) {
    struct convolution c;
    EXPECT(alpha && beta);
    TRY(describe(problem, x, w, y, &c));
    struct tensor *result = c.direction == FORWARD ? &c.y : c.direction == TO_DATA ? &c.x : &c.w;
    *result = blended(*result, factor_for(problem.y, alpha), factor_for(problem.y, beta));
    PERFORM(handle, workspace, workspace_bytes, convolve(job, c));
    return SUCCESS;
}

struct performance {
    int algorithm, status;
    float time;
    size_t memory;
    int is_deterministic, math_type, reserved[3];
};

// Number one is deterministic in each direction, and programs that ask for that look for it. Nothing is
// timed.
static int recommend(struct problem problem, int room, int *count, struct performance *results) {
    EXPECT(room > 0 && count && results);
    *results = (struct performance){.algorithm = 1, .is_deterministic = true};
    TRY(measure(problem, &results->memory));
    results->math_type = problem.how->math_type, *count = 1;
    return SUCCESS;
}

// The functions of one direction, which name the tensors a, b and c in the order that they take them.
#define CHOICES(most, get, find, find_with_data, workspace_size, algorithms, ...)                            \
    EXPORT int most(Handle, int *count) {                                                                    \
        ENTER();                                                                                             \
        EXPECT(count);                                                                                       \
        *count = algorithms;                                                                                 \
        return SUCCESS;                                                                                      \
    }                                                                                                        \
    RECOMMENDING(get, __VA_ARGS__)                                                                           \
    RECOMMENDING(find, __VA_ARGS__)                                                                          \
    EXPORT int find_with_data(Handle, const Tensor *a, const void *, const Tensor *b, const void *,          \
                              const Convolution *how, const Tensor *c, void *, int room, int *count,         \
                              struct performance *results, void *, size_t workspace_bytes) {                 \
        ENTER();                                                                                             \
        TRY(recommend((struct problem){__VA_ARGS__}, room, count, results));                                 \
        results->memory = MIN(results->memory, workspace_bytes);                                             \
        return SUCCESS;                                                                                      \
    }                                                                                                        \
    EXPORT int workspace_size(Handle, const Tensor *a, const Tensor *b, const Convolution *how,              \
                              const Tensor *c, int, size_t *bytes) {                                         \
        ENTER();                                                                                             \
        return measure((struct problem){__VA_ARGS__}, bytes);                                                \
    }
#define RECOMMENDING(name, ...)                                                                              \
    EXPORT int name(Handle, const Tensor *a, const Tensor *b, const Convolution *how, const Tensor *c,       \
                    int room, int *count, struct performance *results) {                                     \
        ENTER();                                                                                             \
        return recommend((struct problem){__VA_ARGS__}, room, count, results);                               \
    }

CHOICES(cudnnGetConvolutionForwardAlgorithmMaxCount, cudnnGetConvolutionForwardAlgorithm_v7,
        cudnnFindConvolutionForwardAlgorithm, cudnnFindConvolutionForwardAlgorithmEx,
        cudnnGetConvolutionForwardWorkspaceSize, 8, FORWARD, how, .x = a, .w = b, .y = c)
CHOICES(cudnnGetConvolutionBackwardDataAlgorithmMaxCount, cudnnGetConvolutionBackwardDataAlgorithm_v7,
        cudnnFindConvolutionBackwardDataAlgorithm, cudnnFindConvolutionBackwardDataAlgorithmEx,
        cudnnGetConvolutionBackwardDataWorkspaceSize, 6, TO_DATA, how, .w = a, .y = b, .x = c)
CHOICES(cudnnGetConvolutionBackwardFilterAlgorithmMaxCount, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
        cudnnFindConvolutionBackwardFilterAlgorithm, cudnnFindConvolutionBackwardFilterAlgorithmEx,
        cudnnGetConvolutionBackwardFilterWorkspaceSize, 7, TO_FILTER, how, .x = a, .y = b, .w = c)

EXPORT int cudnnConvolutionForward(Handle handle, const void *alpha, const Tensor *x_tensor, const void *x,
                                   const Tensor *filter, const void *w, const Convolution *how, int,
                                   void *workspace, size_t workspace_bytes, const void *beta,
                                   const Tensor *y_tensor, void *y) {
    ENTER();
    struct problem problem = {FORWARD, how, x_tensor, filter, y_tensor};
    return perform(handle, problem, x, w, y, alpha, beta, workspace, workspace_bytes);
}

EXPORT int cudnnConvolutionBackwardData(Handle handle, const void *alpha, const Tensor *filter, const void *w,
                                        const Tensor *dy_tensor, const void *dy, const Convolution *how, int,
                                        void *workspace, size_t workspace_bytes, const void *beta,
                                        const Tensor *dx_tensor, void *dx) {
    ENTER();
    struct problem problem = {TO_DATA, how, dx_tensor, filter, dy_tensor};
    return perform(handle, problem, dx, w, dy, alpha, beta, workspace, workspace_bytes);
}

EXPORT int cudnnConvolutionBackwardFilter(Handle handle, const void *alpha, const Tensor *x_tensor,
                                          const void *x, const Tensor *dy_tensor, const void *dy,
                                          const Convolution *how, int, void *workspace,
                                          size_t workspace_bytes, const void *beta, const Tensor *filter,
                                          void *dw) {
    ENTER();
    struct problem problem = {TO_FILTER, how, x_tensor, filter, dy_tensor};
    return perform(handle, problem, x, dw, dy, alpha, beta, workspace, workspace_bytes);
}

EXPORT int cudnnConvolutionBackwardBias(Handle handle, const void *alpha, const Tensor *dy_tensor,
                                        const void *dy, const void *beta, const Tensor *bias_tensor,
                                        void *bias_gradient) {
    ENTER();
    EXPECT(alpha && beta && is_set(dy_tensor) && is_set(bias_tensor));
    EXPECT(same_shape(bias_tensor->tensor, shrunk(dy_tensor->tensor, 2)));
    PERFORM(handle, NULL, 0,
            reduce(job, (struct terms){SUM, view(dy_tensor, dy)},
                   output(alpha, beta, bias_tensor, bias_gradient)));
    return SUCCESS;
}

// The sums stay in the arithmetic type, so that the result is rounded once.
static int convolve_and_add(struct job *job, struct convolution c, double alpha, struct affine then) {
    struct tensor y = c.y;
    c.y = temporary(job, y, arithmetic_of(y));
    TRY(convolve(job, c));
    struct normalisation scaling = {c.y, uniform(alpha), .inverse_deviation = uniform(1)};
    return normalise(job, &scaling, then, y);
}

EXPORT int cudnnConvolutionBiasActivationForward(
    Handle handle, const void *alpha, const Tensor *x_tensor, const void *x, const Tensor *filter,
    const void *w, const Convolution *how, int, void *workspace, size_t workspace_bytes, const void *z_factor,
    const Tensor *z_tensor, const void *z, const Tensor *bias_tensor, const void *bias,
    const Activation *activation, const Tensor *y_tensor, void *y) {
    ENTER();
    struct convolution c;
    EXPECT(alpha && z_factor && is_set(z_tensor) && is_set(bias_tensor) && activation);
    TRY(describe((struct problem){FORWARD, how, x_tensor, filter, y_tensor}, x, w, y, &c));
    if (activation->mode != BY_RELU && activation->mode != BY_IDENTITY)
        return UNSUPPORTED("an activation other than ReLU or the identity");
    struct affine then = {view(bias_tensor, bias), times(factor_for(y_tensor, z_factor), view(z_tensor, z)),
                          activation->mode == BY_RELU, activation->nan_option != PROPAGATE_NAN};
    PERFORM(handle, workspace, workspace_bytes, convolve_and_add(job, c, factor_for(y_tensor, alpha), then));
    return SUCCESS;
}
