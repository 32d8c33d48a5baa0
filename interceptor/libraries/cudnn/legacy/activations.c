// Activations, softmax and dropout.
#include "../operations/normalisation.h"
#include "descriptors.h"

DESCRIPTOR(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor, Activation, .swish_beta = 1)

EXPORT int cudnnSetActivationDescriptor(Activation *descriptor, int mode, int nan_option,
                                        double coefficient) {
    ENTER();
    EXPECT(descriptor && mode >= BY_SIGMOID && mode <= BY_SWISH);
    *descriptor = (Activation){mode, nan_option, coefficient, descriptor->swish_beta};
    return SUCCESS;
}

EXPORT int cudnnGetActivationDescriptor(const Activation *descriptor, int *mode, int *nan_option,
                                        double *coefficient) {
    ENTER();
    EXPECT(descriptor);
    SET_OPTIONAL(mode, descriptor->mode);
    SET_OPTIONAL(nan_option, descriptor->nan_option);
    SET_OPTIONAL(coefficient, descriptor->coefficient);
    return SUCCESS;
}

FIELD(cudnnGetActivationDescriptorSwishBeta, cudnnSetActivationDescriptorSwishBeta, Activation, double,
      swish_beta)

static struct formula formula_of(const Activation *how, bool for_gradient, struct tensor x,
                                 struct tensor dy) {
    static const enum function functions[][2] = {
        [BY_SIGMOID] = {SIGMOID, SIGMOID_GRADIENT_BY_RESULT},
        [BY_RELU] = {RECTIFY, RECTIFY_GRADIENT},
        [BY_TANH] = {TANH, TANH_GRADIENT_BY_RESULT},
        [BY_CLIPPED_RELU] = {RECTIFY, RECTIFY_GRADIENT},
        [BY_ELU] = {ELU, ELU_GRADIENT_BY_RESULT},
        [BY_IDENTITY] = {IDENTITY, IDENTITY},
        [BY_SWISH] = {SWISH, SWISH_GRADIENT},
    };
    return (struct formula){functions[how->mode][for_gradient],
                            {for_gradient && how->mode == BY_IDENTITY ? dy : x, dy},
                            {how->mode == BY_ELU     ? how->coefficient
                             : how->mode == BY_SWISH ? how->swish_beta
                                                     : 0,
                             how->mode == BY_CLIPPED_RELU ? how->coefficient : __builtin_inf()},
                            how->nan_option != PROPAGATE_NAN};
}

EXPORT int cudnnActivationForward(Handle handle, const Activation *how, const void *alpha,
                                  const Tensor *x_tensor, const void *x, const void *beta,
                                  const Tensor *y_tensor, void *y) {
    ENTER();
    EXPECT(how && alpha && beta && is_set(x_tensor) && is_set(y_tensor) &&
           same_shape(x_tensor->tensor, y_tensor->tensor));
    struct formula formula = formula_of(how, false, view(x_tensor, x), uniform(0));
    PERFORM(handle, NULL, 0, evaluate(job, formula, output(alpha, beta, y_tensor, y)));
    return SUCCESS;
}

EXPORT int cudnnActivationBackward(Handle handle, const Activation *how, const void *alpha,
                                   const Tensor *y_tensor, const void *y, const Tensor *dy_tensor,
                                   const void *dy, const Tensor *x_tensor, const void *x, const void *beta,
                                   const Tensor *dx_tensor, void *dx) {
    ENTER();
    EXPECT(how && alpha && beta && is_set(y_tensor) && is_set(dy_tensor) && is_set(x_tensor) &&
           is_set(dx_tensor));
    EXPECT(same_shape(dy_tensor->tensor, dx_tensor->tensor));
    // The forward pass may have been in place, so x is read only where y cannot tell: a clip may be rounded.
    bool reads_x = how->mode == BY_SWISH || how->mode == BY_CLIPPED_RELU;
    struct formula formula =
        formula_of(how, true, reads_x ? view(x_tensor, x) : view(y_tensor, y), view(dy_tensor, dy));
    PERFORM(handle, NULL, 0, evaluate(job, formula, output(alpha, beta, dx_tensor, dx)));
    return SUCCESS;
}

enum { SOFTMAX_LOG = 2, PER_INSTANCE = 0, PER_PIXEL = 1 };

static unsigned axes_outside(int mode) {
    return mode == PER_INSTANCE ? 1 : ~2u;
}

EXPORT int cudnnSoftmaxForward(Handle handle, unsigned algorithm, unsigned mode, const void *alpha,
                               const Tensor *x_tensor, const void *x, const void *beta,
                               const Tensor *y_tensor, void *y) {
    ENTER();
    EXPECT(algorithm <= SOFTMAX_LOG && mode <= PER_PIXEL && alpha && beta && is_set(x_tensor) &&
           is_set(y_tensor));
    PERFORM(handle, NULL, 0,
            softmax(job, algorithm == SOFTMAX_LOG, axes_outside(mode), view(x_tensor, x),
                    output(alpha, beta, y_tensor, y)));
    return SUCCESS;
}

EXPORT int cudnnSoftmaxBackward(Handle handle, unsigned algorithm, unsigned mode, const void *alpha,
                                const Tensor *y_tensor, const void *y, const Tensor *dy_tensor,
                                const void *dy, const void *beta, const Tensor *dx_tensor, void *dx) {
    ENTER();
    EXPECT(algorithm <= SOFTMAX_LOG && mode <= PER_PIXEL && alpha && beta);
    EXPECT(is_set(y_tensor) && is_set(dy_tensor) && is_set(dx_tensor));
    PERFORM(handle, NULL, 0,
            softmax_gradient(job, algorithm == SOFTMAX_LOG, axes_outside(mode), view(y_tensor, y),
                             view(dy_tensor, dy), output(alpha, beta, dx_tensor, dx)));
    return SUCCESS;
}

DESCRIPTOR(cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor, struct dropout)

EXPORT int cudnnDropoutGetStatesSize(Handle, size_t *bytes) {
    ENTER();
    EXPECT(bytes);
    *bytes = sizeof(struct dropout_state);
    return SUCCESS;
}

EXPORT int cudnnDropoutGetReserveSpaceSize(const Tensor *x_tensor, size_t *bytes) {
    ENTER();
    EXPECT(is_set(x_tensor) && bytes);
    // Programs keep it in an array of floats or doubles, and round its length down.
    *bytes = align_up(elements_of(x_tensor->tensor), sizeof(double));
    return SUCCESS;
}

static int set_dropout(struct dropout *descriptor, float probability, void *state, size_t bytes,
                       uint64_t seed) {
    EXPECT(descriptor && probability >= 0 && probability <= 1);
    EXPECT(!state || (bytes >= sizeof(struct dropout_state) && (uintptr_t)state % sizeof seed == 0));
    // A program may change the probability alone.
    *descriptor = (struct dropout){probability, state ?: descriptor->state, seed};
    return SUCCESS;
}

EXPORT int cudnnSetDropoutDescriptor(struct dropout *descriptor, Handle handle, float probability,
                                     void *state, size_t bytes, uint64_t seed) {
    ENTER();
    TRY(set_dropout(descriptor, probability, state, bytes, seed));
    if (state)
        PERFORM(handle, NULL, 0, seed_dropout(job, descriptor));
    return SUCCESS;
}

EXPORT int cudnnRestoreDropoutDescriptor(struct dropout *descriptor, Handle, float probability, void *state,
                                         size_t bytes, uint64_t seed) {
    ENTER();
    return set_dropout(descriptor, probability, state, bytes, seed);
}

EXPORT int cudnnGetDropoutDescriptor(const struct dropout *descriptor, Handle, float *probability,
                                     void **state, uint64_t *seed) {
    ENTER();
    EXPECT(descriptor);
    SET_OPTIONAL(probability, descriptor->probability);
    SET_OPTIONAL(state, descriptor->state);
    SET_OPTIONAL(seed, descriptor->seed);
    return SUCCESS;
}

static int drop_out(Handle handle, const struct dropout *how, const Tensor *x_tensor, const void *x,
                    const Tensor *y_tensor, void *y, void *reserve, size_t reserve_bytes, bool draws) {
    EXPECT(how && is_set(x_tensor) && is_set(y_tensor));
    EXPECT(reserve && reserve_bytes >= (size_t)elements_of(x_tensor->tensor));
    PERFORM(handle, NULL, 0,
            (draws ? draw_mask(job, how, x_tensor->tensor, reserve) : SUCCESS)
                ?: apply_mask(job, how, reserve, view(x_tensor, x), view(y_tensor, y)));
    return SUCCESS;
}

EXPORT int cudnnDropoutForward(Handle handle, const struct dropout *how, const Tensor *x_tensor,
                               const void *x, const Tensor *y_tensor, void *y, void *reserve,
                               size_t reserve_bytes) {
    ENTER();
    return drop_out(handle, how, x_tensor, x, y_tensor, y, reserve, reserve_bytes, true);
}

EXPORT int cudnnDropoutBackward(Handle handle, const struct dropout *how, const Tensor *dy_tensor,
                                const void *dy, const Tensor *dx_tensor, void *dx, void *reserve,
                                size_t reserve_bytes) {
    ENTER();
    return drop_out(handle, how, dy_tensor, dy, dx_tensor, dx, reserve, reserve_bytes, false);
}
