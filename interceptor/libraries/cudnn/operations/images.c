#include "images.h"

#include "elementwise.h"

static const char images_ptx[] = {
#embed "dnn_images.ptx" suffix(, 0)
};
static struct kernels kernels = {.ptx = images_ptx};

// The axes that a tensor lacks come first among the spatial ones.
static int image_of(const struct job *job, struct tensor tensor, int arithmetic, struct image *image) {
    if (elements_of(tensor) > INT32_MAX)
        return UNSUPPORTED("2^31 elements or more");
    for (int a = 0; a < 2 + SPATIAL_AXES; a++) {
        int given = a < 2 ? a : a - (2 + SPATIAL_AXES - tensor.rank);
        bool exists = a < 2 || given >= 2;
        image->sizes[a] = divider_of(exists ? tensor.sizes[given] : 1);
        image->steps[a] = exists ? tensor.steps[given] : 0;
    }
    return operand_of(job, tensor, arithmetic, &image->operand);
}

static int check_window(struct pool how, struct tensor x, struct tensor y) {
    struct window *w = &how.window;
    EXPECT(x.rank == 2 + w->axes && same_shape(shrunk(y, 0b11), shrunk(x, 0b11)));
    if (how.mode == DOUBLING) {
        for (int a = 2; a < x.rank; a++)
            EXPECT(y.sizes[a] == 2 * x.sizes[a]);
        return SUCCESS;
    }
    // Programs that round y's sizes up, or pad only the far side, let windows hang over that side.
    for (int a = 0; a < w->axes; a++)
        w->after[a] = MAX(w->after[a], w->sizes[a] - x.sizes[2 + a]);
    TRY(windowed_shape(w, x, &(struct tensor){}));
    double places = 1;
    for (int a = 0; a < w->axes; places *= w->sizes[a++])
        EXPECT((y.sizes[2 + a] - 1) * w->strides[a] <= MOST_COORDINATE - w->sizes[a]);
    if (places > INT32_MAX)
        return UNSUPPORTED("a window of 2^31 elements or more");
    if (how.indices.rank) {
        bool the_indices_can_tell_each_place = how.indices.type != R_8I || places <= 256;
        EXPECT(how.mode < MEAN_WITH_PADDING && same_shape(how.indices, y));
        EXPECT(the_indices_can_tell_each_place);
    }
    return SUCCESS;
}

// A `written` of rank zero is left out.
static int launch_pool(struct job *job, const char *name, struct pool how, struct tensor x,
                       struct tensor pooled, struct tensor written) {
    TRY(check_window(how, x, pooled));
    struct pooling p = {
        .count = elements_of(written.rank ? written : pooled), .mode = how.mode, .drops_nan = how.drops_nan};
    int arithmetic = arithmetic_of(pooled);
    TRY(image_of(job, x, arithmetic, &p.x));
    TRY(image_of(job, pooled, arithmetic, &p.pooled));
    if (written.rank)
        TRY(image_of(job, written, arithmetic, &p.written));
    if (how.indices.rank)
        TRY(image_of(job, how.indices, arithmetic_of(how.indices), &p.indices));
    for (int a = 0, given = how.window.axes - SPATIAL_AXES; a < SPATIAL_AXES; a++, given++) {
        p.window[a] = given < 0 ? 1 : how.window.sizes[given];
        p.strides[a] = given < 0 ? 1 : how.window.strides[given];
        p.padding[a] = given < 0 ? 0 : how.window.before[given];
    }
    return job_launch_each(job, &kernels, name, arithmetic, p.count, &p);
}

int pool(struct job *job, struct pool how, struct tensor x, struct tensor y) {
    return launch_pool(job, "pool", how, x, y, y);
}

int pool_gradient(struct job *job, struct pool how, struct tensor x, struct tensor dy, struct tensor dx) {
    // Each window is searched once, and not again for each of its inputs.
    if (how.mode < MEAN_WITH_PADDING && !how.indices.rank) {
        EXPECT(same_shape(x, dx));
        how.indices = temporary(job, dy, R_32I);
        TRY(launch_pool(job, "pool", how, x, dy, uniform(0)));
    }
    return launch_pool(job, "pool_gradient", how, dx, dy, dx);
}

static int describe_sampling(struct job *job, struct tensor x, const void *grid, struct tensor y,
                             struct sampling *s) {
    EXPECT(x.rank == 4 && y.rank == 4 && x.sizes[0] == y.sizes[0] && x.sizes[1] == y.sizes[1]);
    TRY(image_of(job, x, arithmetic_of(x), &s->x));
    TRY(image_of(job, y, arithmetic_of(x), &s->y));
    s->count = elements_of(y) / y.sizes[1];
    return operand_of(job, DENSE(x.type, grid, s->count, 2), arithmetic_of(x), &s->grid);
}

int sample(struct job *job, struct tensor x, const void *grid, struct tensor y) {
    struct sampling s = {};
    TRY(describe_sampling(job, x, grid, y, &s));
    return job_launch_each(job, &kernels, "sample", arithmetic_of(x), s.count, &s);
}

int sample_gradients(struct job *job, struct tensor x, const void *grid, struct tensor dy, struct tensor dx,
                     struct tensor grid_gradient) {
    struct sampling s = {};
    EXPECT(same_shape(x, dx));
    TRY(describe_sampling(job, x, grid, dy, &s));
    struct tensor sums = temporary(job, dx, arithmetic_of(x));
    TRY(image_of(job, sums, sums.type, &s.dx));
    TRY(operand_of(job, grid_gradient, sums.type, &s.grid_gradient));
    TRY(APPLY(job, sums, IDENTITY, uniform(0)));
    TRY(job_launch_each(job, &kernels, "sample_gradients", sums.type, s.count, &s));
    return APPLY(job, dx, IDENTITY, sums);
}

// A mean over neighbouring channels is a pool, once the channels of a dense tensor are an image's rows.
static struct tensor by_channels(struct tensor dense) {
    int64_t batch = dense.sizes[0], channels = dense.sizes[1];
    return DENSE(dense.type, dense.data, batch, 1, channels, elements_of(dense) / batch / channels);
}

static struct pool across_channels(struct response how) {
    int64_t behind = (how.size - 1) / 2;
    return (struct pool){MEAN_WITH_PADDING,
                         {2, {how.size, 1}, {1, 1}, {1, 1}, {behind}, {how.size - 1 - behind}}};
}

static struct tensor dense_temporary(struct job *job, struct tensor like) {
    return temporary(job, dense_tensor(like.type, NULL, like.rank, like.sizes), arithmetic_of(like));
}

static int mean_squares(struct job *job, struct response how, struct tensor x, struct tensor squares,
                        struct tensor means) {
    EXPECT(x.rank >= 2);
    TRY(APPLY(job, squares, MULTIPLY, x, x));
    return pool(job, across_channels(how), by_channels(squares), by_channels(means));
}

int damp_response(struct job *job, struct response how, struct tensor x, struct tensor y) {
    EXPECT(same_shape(x, y));
    struct tensor squares = dense_temporary(job, x), means = dense_temporary(job, x);
    TRY(mean_squares(job, how, x, squares, means));
    return evaluate(job, (struct formula){DAMP, {x, means}, {how.k, how.alpha, -how.beta}}, y);
}

int damp_response_gradient(struct job *job, struct response how, struct tensor x, struct tensor dy,
                           struct tensor dx) {
    EXPECT(same_shape(x, dy) && same_shape(x, dx));
    struct tensor terms = dense_temporary(job, x), means = dense_temporary(job, x),
                  sums = dense_temporary(job, x);
    TRY(mean_squares(job, how, x, terms, means));
    TRY(APPLY(job, terms, MULTIPLY, x, dy));
    TRY(evaluate(job, (struct formula){DAMP, {terms, means}, {how.k, how.alpha, -how.beta - 1}}, terms));
    TRY(pool_gradient(job, across_channels(how), uniform(0), by_channels(terms), by_channels(sums)));
    TRY(APPLY(job, blended(sums, -2 * how.alpha * how.beta, 0), MULTIPLY, x, sums));
    TRY(evaluate(job, (struct formula){DAMP, {dy, means}, {how.k, how.alpha, -how.beta}},
                 blended(sums, 1, 1)));
    return APPLY(job, dx, IDENTITY, sums);
}
