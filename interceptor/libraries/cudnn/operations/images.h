// Pooling, sampling at the places of a grid, and local response normalisation.
#pragma once

#include "window.h"

struct pool {
    enum pooling_mode mode;
    struct window window;
    bool drops_nan;
    struct tensor indices;  // Optional: where each largest element lies in its window.
};

int pool(struct job *job, struct pool how, struct tensor x, struct tensor y);
// Only a pool of the largest reads x, and only if it has no indices.
int pool_gradient(struct job *job, struct pool how, struct tensor x, struct tensor dy, struct tensor dx);

// A grid is dense, with an x and a y from -1 to 1 for each pixel of the result.
int sample(struct job *job, struct tensor x, const void *grid, struct tensor y);
int sample_gradients(struct job *job, struct tensor x, const void *grid, struct tensor dy, struct tensor dx,
                     struct tensor grid_gradient);

// y = x (k + alpha times the mean of x^2 over `size` channels)^-beta
struct response {
    unsigned size;
    double alpha, beta, k;
};

int damp_response(struct job *job, struct response how, struct tensor x, struct tensor y);
int damp_response_gradient(struct job *job, struct response how, struct tensor x, struct tensor dy,
                           struct tensor dx);
