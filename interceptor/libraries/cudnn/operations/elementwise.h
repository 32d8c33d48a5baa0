// Functions of each element, and reductions. An input is repeated along each axis where its size is one.
#pragma once

#include "tensor.h"

struct formula {
    enum function function;
    struct tensor inputs[MOST_INPUTS];
    double parameters[3];
    bool drops_nan;  // Comparisons pass over it.
};

int evaluate(struct job *job, struct formula formula, struct tensor result);
#define APPLY(job, result, function, ...) evaluate(job, (struct formula){function, {__VA_ARGS__}}, result)

// Makes `*tensor` a copy of itself in `type`, unless it has that type.
int convert_to(struct job *job, struct tensor *tensor, int type);

// cudnnReduceTensorOp_t, and then our own.
enum reducer {
    SUM,
    PRODUCT,
    LEAST,
    GREATEST,
    GREATEST_MAGNITUDE,
    MEAN,
    NORM_1,
    NORM_2,
    PRODUCT_WITHOUT_ZEROS,
    MEAN_OF_SQUARES,
    SUM_OF_EXPONENTIALS,
};

// Reduces (x - centre) times the weights that are given, along each axis where the result's size is one.
struct terms {
    enum reducer reducer;
    struct tensor x, centre, weights[3];
    uint32_t *positions;  // Optional: where each extreme lies among its terms, in the result's layout.
    bool drops_nan;
};

int reduce(struct job *job, struct terms terms, struct tensor result);

// Copies integers from the host to memory of the job's. The host's need not outlast the call.
int upload(struct job *job, const int32_t *values, int64_t count, const int32_t **copy);
