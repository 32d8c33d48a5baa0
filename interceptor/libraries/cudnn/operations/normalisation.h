// Batch, instance, layer and RMS normalisation, and softmax.
#pragma once

#include "tensor.h"

// A tensor that is left out is not read, or not written.
struct normalisation {
    struct tensor x, scale, epsilon;
    unsigned kept_axes;  // A bit for each axis along which the statistics differ.
    bool is_uncentred;   // For RMS normalisation.
    struct tensor mean, inverse_deviation, variance;
};

// Computes the statistics, into temporaries where `n` has no tensor for them.
int measure_statistics(struct job *job, struct normalisation *n);
// From n->variance.
int invert_deviation(struct job *job, struct normalisation *n);

struct running_statistics {
    struct tensor old_mean, old_variance, new_mean, new_variance, momentum;
};
int update_statistics(struct job *job, const struct normalisation *n, struct running_statistics running);

struct affine {
    struct tensor bias, addend;
    bool rectifies, drops_nan;
};
int normalise(struct job *job, const struct normalisation *n, struct affine then, struct tensor y);

int normalise_gradients(struct job *job, const struct normalisation *n, struct tensor dy, struct tensor dx,
                        struct tensor scale_gradient, struct tensor bias_gradient);

int softmax(struct job *job, bool logarithmic, unsigned kept_axes, struct tensor x, struct tensor y);
int softmax_gradient(struct job *job, bool logarithmic, unsigned kept_axes, struct tensor y, struct tensor dy,
                     struct tensor dx);
