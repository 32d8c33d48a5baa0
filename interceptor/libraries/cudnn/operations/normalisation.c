#include "normalisation.h"

#include "elementwise.h"

static struct tensor statistic(struct job *job, struct tensor x, unsigned kept_axes) {
    return temporary(job, shrunk(x, kept_axes), arithmetic_of(x));
}

static int check_statistic(const struct normalisation *n, struct tensor statistic) {
    EXPECT(same_shape(statistic, shrunk(n->x, n->kept_axes)));
    return statistic.type == arithmetic_of(n->x) ? SUCCESS : UNSUPPORTED("statistics of a narrow type");
}

static int provide(struct job *job, const struct normalisation *n, struct tensor *wanted) {
    if (!wanted->rank)
        *wanted = statistic(job, n->x, n->kept_axes);
    return check_statistic(n, *wanted);
}

static double terms_in_statistic(const struct normalisation *n) {
    return elements_of(shrunk(n->x, ~n->kept_axes));
}

int invert_deviation(struct job *job, struct normalisation *n) {
    TRY(provide(job, n, &n->inverse_deviation));
    return APPLY(job, n->inverse_deviation, INVERSE_ROOT, n->variance, n->epsilon);
}

// The variance has a pass of its own, since a sum of squares would cancel where the mean is large.
int measure_statistics(struct job *job, struct normalisation *n) {
    if (n->is_uncentred) {
        n->mean = uniform(0);
    } else {
        TRY(provide(job, n, &n->mean));
        TRY(reduce(job, (struct terms){MEAN, n->x}, n->mean));
    }
    TRY(provide(job, n, &n->variance));
    TRY(reduce(job, (struct terms){MEAN_OF_SQUARES, n->x, n->mean}, n->variance));
    return invert_deviation(job, n);
}

int update_statistics(struct job *job, const struct normalisation *n, struct running_statistics r) {
    double count = terms_in_statistic(n);
    struct tensor unbiased = times(count / MAX(count - 1, 1), n->variance);
    if (r.new_mean.rank)
        TRY(APPLY(job, r.new_mean, INTERPOLATE, r.old_mean, n->mean, r.momentum));
    if (r.new_variance.rank)
        TRY(APPLY(job, r.new_variance, INTERPOLATE, r.old_variance, unbiased, r.momentum));
    return SUCCESS;
}

int normalise(struct job *job, const struct normalisation *n, struct affine then, struct tensor y) {
    EXPECT(same_shape(n->x, y));
    struct formula formula = {NORMALISE,
                              {n->x, n->mean, n->inverse_deviation, n->scale, then.bias, then.addend},
                              {then.rectifies},
                              then.drops_nan};
    return evaluate(job, formula, y);
}

int normalise_gradients(struct job *job, const struct normalisation *n, struct tensor dy, struct tensor dx,
                        struct tensor scale_gradient, struct tensor bias_gradient) {
    EXPECT(same_shape(n->x, dy) && same_shape(n->x, dx));
    TRY(check_statistic(n, n->inverse_deviation));
    struct terms plain = {SUM, dy}, weighted = {SUM, n->x, n->mean, {n->inverse_deviation, dy}};
    struct tensor sum = statistic(job, n->x, n->kept_axes), weighted_sum = statistic(job, n->x, n->kept_axes);
    // With one scale for each statistic, the same two sums serve all three gradients.
    bool shares_sums = same_shape(n->scale, sum);
    if (!shares_sums) {
        if (bias_gradient.rank)
            TRY(reduce(job, plain, bias_gradient));
        if (scale_gradient.rank)
            TRY(reduce(job, weighted, scale_gradient));
        plain.weights[0] = weighted.weights[2] = n->scale;
    }
    TRY(reduce(job, plain, sum));
    TRY(reduce(job, weighted, weighted_sum));
    if (shares_sums && bias_gradient.rank)
        TRY(APPLY(job, bias_gradient, IDENTITY, sum));
    if (shares_sums && scale_gradient.rank)
        TRY(APPLY(job, scale_gradient, IDENTITY, weighted_sum));
    double share = 1 / terms_in_statistic(n);
    struct formula formula = {NORMALISE_GRADIENT,
                              {n->x, n->mean, n->inverse_deviation, n->scale, dy,
                               n->is_uncentred ? uniform(0) : times(share, sum), times(share, weighted_sum)},
                              {shares_sums}};
    return evaluate(job, formula, dx);
}

int softmax(struct job *job, bool logarithmic, unsigned kept_axes, struct tensor x, struct tensor y) {
    EXPECT(same_shape(x, y));
    struct tensor largest = statistic(job, x, kept_axes), sum = statistic(job, x, kept_axes);
    TRY(reduce(job, (struct terms){GREATEST, x}, largest));
    TRY(reduce(job, (struct terms){SUM_OF_EXPONENTIALS, x, largest}, sum));
    return APPLY(job, y, logarithmic ? LOG_SOFTMAX : SOFTMAX, x, largest, sum);
}

int softmax_gradient(struct job *job, bool logarithmic, unsigned kept_axes, struct tensor y, struct tensor dy,
                     struct tensor dx) {
    EXPECT(same_shape(y, dy) && same_shape(y, dx));
    struct tensor sum = statistic(job, y, kept_axes);
    TRY(reduce(job, (struct terms){SUM, dy, .weights = {logarithmic ? uniform(1) : y}}, sum));
    return APPLY(job, dx, logarithmic ? LOG_SOFTMAX_GRADIENT : SOFTMAX_GRADIENT, y, dy, sum);
}
