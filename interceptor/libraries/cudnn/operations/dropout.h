// Dropout. Its masks are not NVIDIA's, whose generator is not documented.
#pragma once

#include "tensor.h"

struct dropout {
    float probability;
    struct dropout_state *state;  // In the program's device memory.
    uint64_t seed;
};

int seed_dropout(struct job *job, const struct dropout *dropout);
// Draws one byte for each element of `like`, into `mask`.
int draw_mask(struct job *job, const struct dropout *dropout, struct tensor like, void *mask);
// Serves the gradient too.
int apply_mask(struct job *job, const struct dropout *dropout, const void *mask, struct tensor x,
               struct tensor y);
