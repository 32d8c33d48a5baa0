// Batch normalisation.
#include "../operations/normalisation.h"
#include "descriptors.h"

enum { PER_ACTIVATION, SPATIAL, SPATIAL_PERSISTENT };
enum { ALONE, THEN_ACTIVATION, THEN_ADD_AND_ACTIVATION };

static unsigned kept_axes_of(unsigned mode) {
    return mode == PER_ACTIVATION ? ~1u : 2;
}

EXPORT int cudnnDeriveBNTensorDescriptor(Tensor *derived, const Tensor *x_tensor, unsigned mode) {
    ENTER();
    EXPECT(derived && is_set(x_tensor) && mode <= SPATIAL_PERSISTENT);
    struct tensor x = x_tensor->tensor;
    derived->tensor = dense_tensor(arithmetic_of(x), NULL, x.rank, shrunk(x, kept_axes_of(mode)).sizes);
    derived->data_type = x.type == R_64F ? DATA_DOUBLE : DATA_FLOAT;
    return SUCCESS;
}

static struct tensor optional(const Tensor *descriptor, const void *data) {
    return data ? view(descriptor, data) : (struct tensor){};
}

static int describe(unsigned mode, const Tensor *x_tensor, const void *x, const Tensor *parameters,
                    const void *scale, double epsilon, struct normalisation *n) {
    EXPECT(mode <= SPATIAL_PERSISTENT && is_set(x_tensor) && is_set(parameters) && epsilon >= 0);
    EXPECT(same_shape(parameters->tensor, shrunk(x_tensor->tensor, kept_axes_of(mode))));
    *n = (struct normalisation){view(x_tensor, x), view(parameters, scale), uniform(epsilon),
                                kept_axes_of(mode)};
    return SUCCESS;
}

static int check_fusion(unsigned fusion, const Activation *activation) {
    EXPECT(fusion == ALONE || (fusion <= THEN_ADD_AND_ACTIVATION && activation));
    return fusion && activation->mode != BY_RELU ? UNSUPPORTED("an activation other than ReLU") : SUCCESS;
}

static int infer(struct job *job, struct normalisation n, struct affine then, struct tensor y) {
    TRY(invert_deviation(job, &n));
    return normalise(job, &n, then, y);
}

EXPORT int cudnnBatchNormalizationForwardInference(Handle handle, unsigned mode, const void *alpha,
                                                   const void *beta, const Tensor *x_tensor, const void *x,
                                                   const Tensor *y_tensor, void *y, const Tensor *parameters,
                                                   const void *scale, const void *bias, const void *mean,
                                                   const void *variance, double epsilon) {
    ENTER();
    struct normalisation n;
    EXPECT(alpha && beta && is_set(y_tensor));
    TRY(describe(mode, x_tensor, x, parameters, scale, epsilon, &n));
    n.mean = view(parameters, mean), n.variance = view(parameters, variance);
    struct affine then = {view(parameters, bias)};
    PERFORM(handle, NULL, 0, infer(job, n, then, output(alpha, beta, y_tensor, y)));
    return SUCCESS;
}

static int train(struct job *job, struct normalisation n, struct running_statistics running,
                 struct affine then, struct tensor y) {
    TRY(measure_statistics(job, &n));
    TRY(update_statistics(job, &n, running));
    return normalise(job, &n, then, y);
}

EXPORT int cudnnBatchNormalizationForwardTrainingEx(
    Handle handle, unsigned mode, unsigned fusion, const void *alpha, const void *beta,
    const Tensor *x_tensor, const void *x, const Tensor *z_tensor, const void *z, const Tensor *y_tensor,
    void *y, const Tensor *parameters, const void *scale, const void *bias, double momentum,
    void *running_mean, void *running_variance, double epsilon, void *saved_mean,
    void *saved_inverse_deviation, const Activation *activation, void *workspace, size_t workspace_bytes,
    void *, size_t) {
    ENTER();
    struct normalisation n;
    EXPECT(alpha && beta && is_set(y_tensor) && (fusion != THEN_ADD_AND_ACTIVATION || is_set(z_tensor)));
    TRY(check_fusion(fusion, activation));
    TRY(describe(mode, x_tensor, x, parameters, scale, epsilon, &n));
    n.mean = optional(parameters, saved_mean),
    n.inverse_deviation = optional(parameters, saved_inverse_deviation);
    struct tensor mean = optional(parameters, running_mean),
                  variance = optional(parameters, running_variance);
    struct running_statistics running = {mean, variance, mean, variance, uniform(momentum)};
    struct affine then = {view(parameters, bias),
                          fusion == THEN_ADD_AND_ACTIVATION ? view(z_tensor, z) : uniform(0), fusion,
                          fusion && activation->nan_option != PROPAGATE_NAN};
    PERFORM(handle, workspace, workspace_bytes,
            train(job, n, running, then, output(alpha, beta, y_tensor, y)));
    return SUCCESS;
}

EXPORT int cudnnBatchNormalizationForwardTraining(Handle handle, unsigned mode, const void *alpha,
                                                  const void *beta, const Tensor *x_tensor, const void *x,
                                                  const Tensor *y_tensor, void *y, const Tensor *parameters,
                                                  const void *scale, const void *bias, double momentum,
                                                  void *running_mean, void *running_variance, double epsilon,
                                                  void *saved_mean, void *saved_inverse_deviation) {
    return cudnnBatchNormalizationForwardTrainingEx(handle, mode, ALONE, alpha, beta, x_tensor, x, NULL, NULL,
                                                    y_tensor, y, parameters, scale, bias, momentum,
                                                    running_mean, running_variance, epsilon, saved_mean,
                                                    saved_inverse_deviation, NULL, NULL, 0, NULL, 0);
}

struct gradients {
    struct tensor rectified, dy, dz, dx, scale, bias;
};

static int differentiate(struct job *job, struct normalisation n, struct gradients of) {
    if (!n.mean.rank)
        TRY(measure_statistics(job, &n));
    if (of.rectified.rank) {
        struct formula passed = {RECTIFY_GRADIENT, {of.rectified, of.dy}, {0, __builtin_inf()}};
        of.dy = of.dz.rank ? of.dz : temporary(job, of.dy, of.dy.type);
        TRY(evaluate(job, passed, of.dy));
    }
    return normalise_gradients(job, &n, of.dy, of.dx, of.scale, of.bias);
}

EXPORT int cudnnBatchNormalizationBackwardEx(
    Handle handle, unsigned mode, unsigned fusion, const void *data_alpha, const void *data_beta,
    const void *parameter_alpha, const void *parameter_beta, const Tensor *x_tensor, const void *x,
    const Tensor *y_tensor, const void *y, const Tensor *dy_tensor, const void *dy, const Tensor *dz_tensor,
    void *dz, const Tensor *dx_tensor, void *dx, const Tensor *parameters, const void *scale, const void *,
    void *scale_gradient, void *bias_gradient, double epsilon, const void *saved_mean,
    const void *saved_inverse_deviation, const Activation *activation, void *workspace,
    size_t workspace_bytes, void *, size_t) {
    ENTER();
    struct normalisation n;
    EXPECT(data_alpha && data_beta && parameter_alpha && parameter_beta && is_set(dy_tensor) &&
           is_set(dx_tensor));
    EXPECT(!saved_mean == !saved_inverse_deviation);
    EXPECT((fusion == ALONE || is_set(y_tensor)) && (fusion != THEN_ADD_AND_ACTIVATION || is_set(dz_tensor)));
    TRY(check_fusion(fusion, activation));
    TRY(describe(mode, x_tensor, x, parameters, scale, epsilon, &n));
    n.mean = optional(parameters, saved_mean),
    n.inverse_deviation = optional(parameters, saved_inverse_deviation);
    struct gradients of = {fusion ? view(y_tensor, y) : uniform(0),
                           view(dy_tensor, dy),
                           fusion == THEN_ADD_AND_ACTIVATION ? view(dz_tensor, dz) : uniform(0),
                           output(data_alpha, data_beta, dx_tensor, dx),
                           output(parameter_alpha, parameter_beta, parameters, scale_gradient),
                           output(parameter_alpha, parameter_beta, parameters, bias_gradient)};
    PERFORM(handle, workspace, workspace_bytes, differentiate(job, n, of));
    return SUCCESS;
}

EXPORT int cudnnBatchNormalizationBackward(Handle handle, unsigned mode, const void *data_alpha,
                                           const void *data_beta, const void *parameter_alpha,
                                           const void *parameter_beta, const Tensor *x_tensor, const void *x,
                                           const Tensor *dy_tensor, const void *dy, const Tensor *dx_tensor,
                                           void *dx, const Tensor *parameters, const void *scale,
                                           void *scale_gradient, void *bias_gradient, double epsilon,
                                           const void *saved_mean, const void *saved_inverse_deviation) {
    return cudnnBatchNormalizationBackwardEx(
        handle, mode, ALONE, data_alpha, data_beta, parameter_alpha, parameter_beta, x_tensor, x, NULL, NULL,
        dy_tensor, dy, NULL, NULL, dx_tensor, dx, parameters, scale, NULL, scale_gradient, bias_gradient,
        epsilon, saved_mean, saved_inverse_deviation, NULL, NULL, 0, NULL, 0);
}

EXPORT int cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(Handle, unsigned mode, unsigned,
                                                                    const Tensor *x_tensor, const Tensor *,
                                                                    const Tensor *, const Tensor *parameters,
                                                                    const Activation *, size_t *bytes) {
    ENTER();
    struct normalisation n;
    TRY(describe(mode, x_tensor, NULL, parameters, NULL, 0, &n));
    MEASURE(bytes, train(job, n, (struct running_statistics){}, (struct affine){}, n.x));
    return SUCCESS;
}

EXPORT int cudnnGetBatchNormalizationBackwardExWorkspaceSize(Handle, unsigned mode, unsigned fusion,
                                                             const Tensor *x_tensor, const Tensor *,
                                                             const Tensor *, const Tensor *, const Tensor *,
                                                             const Tensor *parameters, const Activation *,
                                                             size_t *bytes) {
    ENTER();
    struct normalisation n;
    TRY(describe(mode, x_tensor, NULL, parameters, NULL, 0, &n));
    struct gradients of = {fusion == THEN_ACTIVATION ? n.x : uniform(0), .dy = n.x, .dx = n.x};
    MEASURE(bytes, differentiate(job, n, of));
    return SUCCESS;
}

EXPORT int cudnnGetBatchNormalizationTrainingExReserveSpaceSize(Handle, unsigned, unsigned,
                                                                const Activation *, const Tensor *,
                                                                size_t *bytes) {
    ENTER();
    EXPECT(bytes);
    *bytes = 0;
    return SUCCESS;
}
