// The spatial transformer: an affine grid, and sampling at its places.
#include "../operations/images.h"
#include "descriptors.h"

enum { BILINEAR };

typedef struct {
    int type;
    int64_t batch, height, width;
} Transformer;

DESCRIPTOR(cudnnCreateSpatialTransformerDescriptor, cudnnDestroySpatialTransformerDescriptor, Transformer)

EXPORT int cudnnSetSpatialTransformerNdDescriptor(Transformer *descriptor, int sampler, int data_type,
                                                  int rank, const int *sizes) {
    ENTER();
    EXPECT(descriptor && sampler == BILINEAR && sizes);
    if (rank != 4 || type_of(data_type) == UNKNOWN_TYPE)
        return UNSUPPORTED("%d dimensions of the data type %d", rank, data_type);
    EXPECT(sizes[0] > 0 && sizes[2] > 0 && sizes[3] > 0);
    *descriptor = (Transformer){type_of(data_type), sizes[0], sizes[2], sizes[3]};
    return SUCCESS;
}

// Both ways, it is a sum of products with each pixel's (x, y, 1). The axes are n, h, w, and theta's two.
static int transform(struct job *job, const Transformer *t, const void *theta, const void *grid,
                     bool to_theta) {
    struct tensor base = DENSE(t->type, NULL, 1, t->height, t->width, 1, 3);
    base = temporary(job, base, arithmetic_of(base));
    for (int i = 0; i < 3; i++) {
        struct tensor column = shrunk(base, 0b111), counter = column;
        if (column.data)
            column.data = (char *)column.data + i * facts_of(base.type).size;
        int64_t last = (i ? t->height : t->width) - 1;
        counter.steps[2] = i == 0, counter.steps[1] = i == 1;
        TRY(evaluate(job, (struct formula){POSITION, {counter}, {2.0 / MAX(last, 1), i == 2 ? 1 : -1}},
                     column));
    }
    struct tensor matrices = DENSE(t->type, theta, t->batch, 1, 1, 2, 3);
    struct tensor places = DENSE(t->type, grid, t->batch, t->height, t->width, 2, 1);
    return reduce(job, (struct terms){SUM, to_theta ? places : matrices, .weights = {base}},
                  to_theta ? matrices : places);
}

EXPORT int cudnnSpatialTfGridGeneratorForward(Handle handle, const Transformer *how, const void *theta,
                                              void *grid) {
    ENTER();
    EXPECT(how && how->batch);
    PERFORM(handle, NULL, 0, transform(job, how, theta, grid, false));
    return SUCCESS;
}

EXPORT int cudnnSpatialTfGridGeneratorBackward(Handle handle, const Transformer *how,
                                               const void *grid_gradient, void *theta_gradient) {
    ENTER();
    EXPECT(how && how->batch);
    PERFORM(handle, NULL, 0, transform(job, how, theta_gradient, grid_gradient, true));
    return SUCCESS;
}

EXPORT int cudnnSpatialTfSamplerForward(Handle handle, const Transformer *, const void *alpha,
                                        const Tensor *x_tensor, const void *x, const void *grid,
                                        const void *beta, const Tensor *y_tensor, void *y) {
    ENTER();
    EXPECT(alpha && beta && is_set(x_tensor) && is_set(y_tensor));
    PERFORM(handle, NULL, 0, sample(job, view(x_tensor, x), grid, output(alpha, beta, y_tensor, y)));
    return SUCCESS;
}

EXPORT int cudnnSpatialTfSamplerBackward(Handle handle, const Transformer *, const void *alpha,
                                         const Tensor *x_tensor, const void *x, const void *beta,
                                         const Tensor *dx_tensor, void *dx, const void *grid_alpha,
                                         const Tensor *dy_tensor, const void *dy, const void *grid,
                                         const void *grid_beta, void *grid_gradient) {
    ENTER();
    EXPECT(alpha && beta && grid_alpha && grid_beta && is_set(x_tensor) && is_set(dx_tensor) &&
           is_set(dy_tensor));
    PERFORM(handle, NULL, 0,
            sample_gradients(job, view(x_tensor, x), grid, view(dy_tensor, dy),
                             output(alpha, beta, dx_tensor, dx),
                             output(grid_alpha, grid_beta, x_tensor, grid_gradient)));
    return SUCCESS;
}
