#include "nodes.h"

#include "../operations/convolution.h"
#include "../operations/elementwise.h"
#include "../operations/images.h"
#include "../operations/normalisation.h"
#include "../operations/products.h"

static bool has(const struct node *node, int name) {
    return attribute_of(node->operation, name).count;
}

static struct tensor tensor_of(const struct node *node, int name) {
    for (int i = 0; i < node->operation->count; i++)
        if (node->operation->attributes[i].name == name)
            return node->tensors[i];
    return uniform(0);
}

static struct tensor output_of(const struct node *node, int name, int alpha, int beta) {
    return blended(tensor_of(node, name), number_of(node->operation, alpha, 1),
                   number_of(node->operation, beta, 0));
}

// Integers would wrap and truncate where floats do not.
static int require_floats(const struct descriptor *settings, int precision) {
    int type = number_of(settings, precision, DATA_FLOAT);
    bool is_exact = type == DATA_BOOLEAN || (type_of(type) != UNKNOWN_TYPE && type != DATA_INT8);
    return is_exact ? SUCCESS : UNSUPPORTED("computing in the data type %d", type);
}

static int read_axes(const struct descriptor *settings, int name, int axes, int64_t *values) {
    struct attribute attribute = attribute_of(settings, name);
    EXPECT(attribute.count == axes);
    for (int a = 0; a < axes; a++) {
        double value = number_at(attribute, a, 0);
        if (axes > SPATIAL_AXES || !(__builtin_fabs(value) <= MOST_COORDINATE) || value != (int64_t)value)
            return UNSUPPORTED("more than three spatial dimensions, or a window that is not whole");
        values[a] = value;
    }
    return SUCCESS;
}

static int run_convolution(struct job *job, const struct descriptor *settings, struct convolution c) {
    struct window *w = &c.window;
    w->axes = MIN(number_of(settings, CONVOLUTION_SPATIAL_DIMS, 0), MOST_AXES);
    c.flips = !number_of(settings, CONVOLUTION_CONV_MODE, 1);
    TRY(require_floats(settings, CONVOLUTION_COMP_TYPE));
    TRY(read_axes(settings, CONVOLUTION_DILATIONS, w->axes, w->dilations));
    TRY(read_axes(settings, CONVOLUTION_FILTER_STRIDES, w->axes, w->strides));
    TRY(read_axes(settings, CONVOLUTION_PRE_PADDINGS, w->axes, w->before));
    TRY(read_axes(settings, CONVOLUTION_POST_PADDINGS, w->axes, w->after));
    return c.x.rank == w->axes + 3 ? UNSUPPORTED("groups as a dimension of their own") : convolve(job, c);
}

static int convolution_forward(struct job *job, const struct node *node) {
    struct convolution c = {
        FORWARD, tensor_of(node, CONVOLUTION_FORWARD_X), tensor_of(node, CONVOLUTION_FORWARD_W),
        output_of(node, CONVOLUTION_FORWARD_Y, CONVOLUTION_FORWARD_ALPHA, CONVOLUTION_FORWARD_BETA)};
    return run_convolution(job, inner_of(node->operation, CONVOLUTION_FORWARD_CONV_DESC), c);
}

static int convolution_to_data(struct job *job, const struct node *node) {
    struct convolution c = {
        TO_DATA,
        output_of(node, CONVOLUTION_BWD_DATA_DX, CONVOLUTION_BWD_DATA_ALPHA, CONVOLUTION_BWD_DATA_BETA),
        tensor_of(node, CONVOLUTION_BWD_DATA_W), tensor_of(node, CONVOLUTION_BWD_DATA_DY)};
    return run_convolution(job, inner_of(node->operation, CONVOLUTION_BWD_DATA_CONV_DESC), c);
}

static int convolution_to_filter(struct job *job, const struct node *node) {
    struct convolution c = {
        TO_FILTER, tensor_of(node, CONVOLUTION_BWD_FILTER_X),
        output_of(node, CONVOLUTION_BWD_FILTER_DW, CONVOLUTION_BWD_FILTER_ALPHA, CONVOLUTION_BWD_FILTER_BETA),
        tensor_of(node, CONVOLUTION_BWD_FILTER_DY)};
    return run_convolution(job, inner_of(node->operation, CONVOLUTION_BWD_FILTER_CONV_DESC), c);
}

// Zero for a mode that no kernel has.
static int inputs_of(int mode) {
    switch (mode) {
    case SQUARE_ROOT:
    case ABSOLUTE ... RECIPROCAL:
    case RECTIFY ... GELU_BY_TANH:
    case NOT:
    case POSITION: return 1;
    case ADD ... MAXIMUM:
    case ADD_SQUARE ... SUBTRACT:
    case ANGLE:
    case RECTIFY_GRADIENT ... GELU_BY_TANH_GRADIENT:
    case EQUAL ... AT_MOST:
    case BOTH ... EITHER: return 2;
    case SELECT: return 3;
    default: return 0;
    }
}

static void read_parameters(const struct descriptor *settings, struct formula *f) {
    double *p = f->parameters;
    switch (f->function) {
    case RECTIFY:
    case RECTIFY_GRADIENT:
        p[0] = number_of(settings, POINTWISE_RELU_LOWER_CLIP, 0);
        p[1] = number_of(settings, POINTWISE_RELU_UPPER_CLIP, __builtin_inf());
        p[2] = number_of(settings, POINTWISE_RELU_LOWER_CLIP_SLOPE, 0);
        break;
    case ELU:
    case ELU_GRADIENT: p[0] = number_of(settings, POINTWISE_ELU_ALPHA, 1); break;
    case SOFTPLUS:
    case SOFTPLUS_GRADIENT: p[0] = number_of(settings, POINTWISE_SOFTPLUS_BETA, 1); break;
    case SWISH:
    case SWISH_GRADIENT: p[0] = number_of(settings, POINTWISE_SWISH_BETA, 1); break;
    default: p[0] = 1;
    }
}

static int pointwise(struct job *job, const struct node *node) {
    const struct descriptor *settings = inner_of(node->operation, POINTWISE_PW_DESCRIPTOR);
    struct formula f = {number_of(settings, POINTWISE_MODE, 0)};
    bool is_gradient = f.function >= RECTIFY_GRADIENT && f.function <= GELU_BY_TANH_GRADIENT;
    int inputs = inputs_of(f.function), result = is_gradient ? POINTWISE_DXDESC : POINTWISE_YDESC;
    const int names[] = {POINTWISE_XDESC, is_gradient ? POINTWISE_DYDESC : POINTWISE_BDESC, POINTWISE_TDESC};
    const double factors[] = {number_of(node->operation, POINTWISE_ALPHA1, 1),
                              number_of(node->operation, POINTWISE_ALPHA2, 1), 1};
    if (!inputs || (is_gradient && (factors[0] != 1 || factors[1] != 1)))
        return UNSUPPORTED("the pointwise mode %d, or its factors", f.function);
    TRY(require_floats(settings, POINTWISE_MATH_PREC));
    EXPECT(has(node, result));
    if (number_of(inner_of(node->operation, result), TENSOR_DATA_TYPE, 0) == DATA_BOOLEAN &&
        (f.function < EQUAL || f.function > NOT))
        return UNSUPPORTED("a boolean result of the pointwise mode %d", f.function);
    for (int i = 0; i < inputs; i++) {
        EXPECT(has(node, names[i]));
        f.inputs[i] = times(factors[i], tensor_of(node, names[i]));
    }
    read_parameters(settings, &f);
    struct tensor y = tensor_of(node, result);
    if (f.function == POSITION) {
        double axis = number_of(settings, POINTWISE_AXIS, -1);
        EXPECT(axis >= 0 && axis < y.rank);
        f.inputs[0] = shrunk(y, 1u << (int)axis), f.inputs[0].steps[(int)axis] = 1;
    }
    return evaluate(job, f, y);
}

static int matrix_product(struct job *job, const struct node *node) {
    TRY(require_floats(inner_of(node->operation, MATMUL_DESC), MATMUL_COMP_TYPE));
    return multiply_tensors(job, tensor_of(node, MATMUL_ADESC), tensor_of(node, MATMUL_BDESC),
                            tensor_of(node, MATMUL_CDESC));
}

static int reduction(struct job *job, const struct node *node) {
    const struct descriptor *settings = inner_of(node->operation, REDUCTION_DESC);
    int reducer = number_of(settings, REDUCTION_OPERATOR, 0);
    EXPECT(reducer >= SUM && reducer <= PRODUCT_WITHOUT_ZEROS);
    TRY(require_floats(settings, REDUCTION_COMP_TYPE));
    return reduce(job, (struct terms){reducer, tensor_of(node, REDUCTION_XDESC)},
                  tensor_of(node, REDUCTION_YDESC));
}

enum { BILINEAR = 1, AVERAGE_WITH_PADDING, MAX_POOL, AVERAGE_WITHOUT_PADDING };
enum { ZERO_PAD, NEGATIVE_INFINITY_PAD, EDGE_PAD };

static bool is_everywhere(const struct descriptor *settings, int name, int axes, double value) {
    struct attribute attribute = attribute_of(settings, name);
    bool is_so = attribute.count == axes;
    for (int a = 0; a < axes; a++)
        is_so &= number_at(attribute, a, 0) == value;
    return is_so;
}

// cuDNN defines bilinear resampling for these settings alone, and the nearest for none.
static bool doubles(const struct descriptor *settings, int axes) {
    return axes <= SPATIAL_AXES && is_everywhere(settings, RESAMPLE_WINDOW_DIMS, axes, 2) &&
           is_everywhere(settings, RESAMPLE_STRIDES, axes, 0.5) &&
           is_everywhere(settings, RESAMPLE_PRE_PADDINGS, axes, 0.5) &&
           is_everywhere(settings, RESAMPLE_POST_PADDINGS, axes, 1);
}

static int read_pool(const struct descriptor *settings, struct tensor x, struct tensor y, struct pool *pool) {
    int mode = number_of(settings, RESAMPLE_MODE, 0),
        padding = number_of(settings, RESAMPLE_PADDING_MODE, ZERO_PAD);
    *pool = (struct pool){
        .window = {MIN(number_of(settings, RESAMPLE_SPATIAL_DIMS, 0), MOST_AXES), .dilations = {1, 1, 1}},
        .drops_nan = !number_of(settings, RESAMPLE_NAN_PROPAGATION, 0)};
    if (mode == BILINEAR && padding == EDGE_PAD && doubles(settings, pool->window.axes)) {
        pool->mode = DOUBLING;
        return SUCCESS;
    }
    if (mode == MAX_POOL && (padding == ZERO_PAD || padding == NEGATIVE_INFINITY_PAD))
        pool->mode = padding == ZERO_PAD ? LARGEST_OR_ZERO : LARGEST_OR_NOTHING;
    else if (mode == AVERAGE_WITHOUT_PADDING || (mode == AVERAGE_WITH_PADDING && padding == ZERO_PAD))
        pool->mode = mode == AVERAGE_WITH_PADDING ? MEAN_WITH_PADDING : MEAN_WITHOUT_PADDING;
    else
        return UNSUPPORTED("the resampling mode %d with this window and the padding mode %d", mode, padding);
    struct window *w = &pool->window;
    TRY(read_axes(settings, RESAMPLE_WINDOW_DIMS, w->axes, w->sizes));
    TRY(read_axes(settings, RESAMPLE_STRIDES, w->axes, w->strides));
    TRY(read_axes(settings, RESAMPLE_PRE_PADDINGS, w->axes, w->before));
    TRY(read_axes(settings, RESAMPLE_POST_PADDINGS, w->axes, w->after));
    struct tensor expected_y;
    TRY(windowed_shape(w, x, &expected_y));
    EXPECT(same_shape(y, expected_y));
    return SUCCESS;
}

static int resample_forward(struct job *job, const struct node *node) {
    struct tensor x = tensor_of(node, RESAMPLE_FWD_XDESC);
    struct tensor y = output_of(node, RESAMPLE_FWD_YDESC, RESAMPLE_FWD_ALPHA, RESAMPLE_FWD_BETA);
    struct pool how;
    TRY(read_pool(inner_of(node->operation, RESAMPLE_FWD_DESC), x, y, &how));
    how.indices = tensor_of(node, RESAMPLE_FWD_IDXDESC);
    return pool(job, how, x, y);
}

static int resample_backward(struct job *job, const struct node *node) {
    struct tensor dy = tensor_of(node, RESAMPLE_BWD_DYDESC);
    struct tensor dx = output_of(node, RESAMPLE_BWD_DXDESC, RESAMPLE_BWD_ALPHA, RESAMPLE_BWD_BETA);
    struct pool how;
    TRY(read_pool(inner_of(node->operation, RESAMPLE_BWD_DESC), dx, dy, &how));
    how.indices = tensor_of(node, RESAMPLE_BWD_IDXDESC);
    return pool_gradient(job, how, tensor_of(node, RESAMPLE_BWD_XDESC), dy, dx);
}

enum { LAYER_NORM, INSTANCE_NORM, BATCH_NORM, RMS_NORM = 4 };

// Layer and RMS normalisation work along the axes that the scale spans.
static int choose_axes(int mode, struct normalisation *n) {
    n->is_uncentred = mode == RMS_NORM;
    if (mode == INSTANCE_NORM || mode == BATCH_NORM) {
        n->kept_axes = mode == BATCH_NORM ? 0b10 : 0b11;
        return SUCCESS;
    }
    if (mode != LAYER_NORM && mode != RMS_NORM)
        return UNSUPPORTED("the normalisation mode %d", mode);
    EXPECT(n->scale.rank == n->x.rank);
    for (int a = 0; a < n->x.rank; a++)
        if (n->inverse_deviation.rank ? n->inverse_deviation.sizes[a] > 1 : n->scale.sizes[a] == 1)
            n->kept_axes |= 1u << a;
    return SUCCESS;
}

static bool has_statistics(const struct normalisation *n) {
    return n->inverse_deviation.rank && (n->mean.rank || n->is_uncentred);
}

static int normalisation_forward(struct job *job, const struct node *node) {
    int mode = number_of(node->operation, NORM_FWD_MODE, 0);
    struct normalisation n = {tensor_of(node, NORM_FWD_XDESC), tensor_of(node, NORM_FWD_SCALE_DESC),
                              tensor_of(node, NORM_FWD_EPSILON_DESC),
                              .mean = tensor_of(node, NORM_FWD_MEAN_DESC),
                              .inverse_deviation = tensor_of(node, NORM_FWD_INV_VARIANCE_DESC)};
    TRY(choose_axes(mode, &n));
    if (number_of(node->operation, NORM_FWD_PHASE, 0) == TRAINING) {
        struct running_statistics r = {tensor_of(node, NORM_FWD_INPUT_RUNNING_MEAN_DESC),
                                       tensor_of(node, NORM_FWD_INPUT_RUNNING_VAR_DESC),
                                       tensor_of(node, NORM_FWD_OUTPUT_RUNNING_MEAN_DESC),
                                       tensor_of(node, NORM_FWD_OUTPUT_RUNNING_VAR_DESC),
                                       tensor_of(node, NORM_FWD_EXP_AVG_FACTOR_DESC)};
        EXPECT(has(node, NORM_FWD_EPSILON_DESC));
        TRY(measure_statistics(job, &n));
        TRY(update_statistics(job, &n, r));
    } else if (!has_statistics(&n)) {
        EXPECT(mode != BATCH_NORM && !n.mean.rank && !n.inverse_deviation.rank &&
               has(node, NORM_FWD_EPSILON_DESC));
        TRY(measure_statistics(job, &n));
    }
    return normalise(job, &n, (struct affine){tensor_of(node, NORM_FWD_BIAS_DESC)},
                     tensor_of(node, NORM_FWD_YDESC));
}

static int normalisation_backward(struct job *job, const struct node *node) {
    struct normalisation n = {tensor_of(node, NORM_BWD_XDESC), tensor_of(node, NORM_BWD_SCALE_DESC),
                              tensor_of(node, NORM_BWD_EPSILON_DESC),
                              .mean = tensor_of(node, NORM_BWD_MEAN_DESC),
                              .inverse_deviation = tensor_of(node, NORM_BWD_INV_VARIANCE_DESC)};
    TRY(choose_axes(number_of(node->operation, NORM_BWD_MODE, 0), &n));
    if (!has_statistics(&n)) {
        EXPECT(!n.mean.rank && !n.inverse_deviation.rank && has(node, NORM_BWD_EPSILON_DESC));
        TRY(measure_statistics(job, &n));
    }
    return normalise_gradients(job, &n, tensor_of(node, NORM_BWD_DYDESC), tensor_of(node, NORM_BWD_DXDESC),
                               tensor_of(node, NORM_BWD_DSCALE_DESC), tensor_of(node, NORM_BWD_DBIAS_DESC));
}

NodeFunction *function_for(enum kind kind) {
    static NodeFunction *const functions[] = {
        [CONVOLUTION_FORWARD] = convolution_forward,
        [CONVOLUTION_BWD_DATA] = convolution_to_data,
        [CONVOLUTION_BWD_FILTER] = convolution_to_filter,
        [POINTWISE_OPERATION] = pointwise,
        [MATMUL_OPERATION] = matrix_product,
        [REDUCTION_OPERATION] = reduction,
        [RESAMPLE_FWD] = resample_forward,
        [RESAMPLE_BWD] = resample_backward,
        [NORM_FWD] = normalisation_forward,
        [NORM_BWD] = normalisation_backward,
    };
    return (unsigned)kind < COUNT(functions) ? functions[kind] : NULL;
}
