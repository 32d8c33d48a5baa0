// Pooling, and local response normalisation.
#include "../operations/images.h"
#include "descriptors.h"

enum { POOLING_MAX, AVERAGE_WITH_PADDING, AVERAGE_WITHOUT_PADDING, POOLING_MAX_DETERMINISTIC };

typedef struct {
    struct pool pool;
    int mode;
} Pooling;

DESCRIPTOR(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor, Pooling)

static int set(Pooling *descriptor, unsigned mode, int nan_option, int axes, const int *sizes,
               const int *padding, const int *strides) {
    static const enum pooling_mode modes[] = {LARGEST_OR_NOTHING, MEAN_WITH_PADDING, MEAN_WITHOUT_PADDING,
                                              LARGEST_OR_NOTHING};
    EXPECT(descriptor && mode <= POOLING_MAX_DETERMINISTIC && axes > 0 && sizes && padding && strides);
    if (axes > SPATIAL_AXES)
        return UNSUPPORTED("more than three spatial dimensions");
    struct window window = {axes, .dilations = {1, 1, 1}};
    for (int a = 0; a < axes; a++) {
        EXPECT(sizes[a] > 0 && padding[a] >= 0 && strides[a] > 0);
        window.sizes[a] = sizes[a], window.strides[a] = strides[a],
        window.before[a] = window.after[a] = padding[a];
    }
    *descriptor = (Pooling){{modes[mode], window, nan_option != PROPAGATE_NAN}, mode};
    return SUCCESS;
}

EXPORT int cudnnSetPoolingNdDescriptor(Pooling *descriptor, unsigned mode, int nan_option, int axes,
                                       const int *sizes, const int *padding, const int *strides) {
    ENTER();
    return set(descriptor, mode, nan_option, axes, sizes, padding, strides);
}

EXPORT int cudnnSetPooling2dDescriptor(Pooling *descriptor, unsigned mode, int nan_option, int height,
                                       int width, int h_padding, int w_padding, int h_stride, int w_stride) {
    ENTER();
    return set(descriptor, mode, nan_option, 2, (int[]){height, width}, (int[]){h_padding, w_padding},
               (int[]){h_stride, w_stride});
}

EXPORT int cudnnGetPoolingNdDescriptor(const Pooling *descriptor, int room, int *mode, int *nan_option,
                                       int *axes, int *sizes, int *padding, int *strides) {
    ENTER();
    EXPECT(descriptor);
    const struct window *window = &descriptor->pool.window;
    SET_OPTIONAL(mode, descriptor->mode);
    SET_OPTIONAL(nan_option, !descriptor->pool.drops_nan);
    SET_OPTIONAL(axes, window->axes);
    copy_sizes(sizes, window->sizes, MIN(room, window->axes));
    copy_sizes(padding, window->before, MIN(room, window->axes));
    copy_sizes(strides, window->strides, MIN(room, window->axes));
    return SUCCESS;
}

EXPORT int cudnnGetPooling2dDescriptor(const Pooling *descriptor, int *mode, int *nan_option, int *height,
                                       int *width, int *h_padding, int *w_padding, int *h_stride,
                                       int *w_stride) {
    TRY(cudnnGetPoolingNdDescriptor(descriptor, 0, mode, nan_option, NULL, NULL, NULL, NULL));
    scatter_two(descriptor->pool.window.sizes, height, width);
    scatter_two(descriptor->pool.window.before, h_padding, w_padding);
    scatter_two(descriptor->pool.window.strides, h_stride, w_stride);
    return SUCCESS;
}

EXPORT int cudnnGetPoolingNdForwardOutputDim(const Pooling *how, const Tensor *x, int rank, int *sizes) {
    ENTER();
    struct tensor y;
    EXPECT(how && is_set(x) && sizes && rank == x->tensor.rank);
    TRY(windowed_shape(&how->pool.window, x->tensor, &y));
    copy_sizes(sizes, y.sizes, rank);
    return SUCCESS;
}

EXPORT int cudnnGetPooling2dForwardOutputDim(const Pooling *how, const Tensor *x, int *n, int *c, int *h,
                                             int *w) {
    ENTER();
    struct tensor y;
    EXPECT(how && is_set(x) && x->tensor.rank == 4);
    TRY(windowed_shape(&how->pool.window, x->tensor, &y));
    scatter_four(y.sizes, n, c, h, w);
    return SUCCESS;
}

EXPORT int cudnnPoolingForward(Handle handle, const Pooling *how, const void *alpha, const Tensor *x_tensor,
                               const void *x, const void *beta, const Tensor *y_tensor, void *y) {
    ENTER();
    EXPECT(how && alpha && beta && is_set(x_tensor) && is_set(y_tensor));
    PERFORM(handle, NULL, 0, pool(job, how->pool, view(x_tensor, x), output(alpha, beta, y_tensor, y)));
    return SUCCESS;
}

EXPORT int cudnnPoolingBackward(Handle handle, const Pooling *how, const void *alpha, const Tensor *,
                                const void *, const Tensor *dy_tensor, const void *dy, const Tensor *x_tensor,
                                const void *x, const void *beta, const Tensor *dx_tensor, void *dx) {
    ENTER();
    EXPECT(how && alpha && beta && is_set(dy_tensor) && is_set(dx_tensor));
    PERFORM(handle, NULL, 0,
            pool_gradient(job, how->pool, is_set(x_tensor) ? view(x_tensor, x) : uniform(0),
                          view(dy_tensor, dy), output(alpha, beta, dx_tensor, dx)));
    return SUCCESS;
}

enum { ACROSS_CHANNELS };

DESCRIPTOR(cudnnCreateLRNDescriptor, cudnnDestroyLRNDescriptor, struct response, 5, 1e-4, 0.75, 2)

EXPORT int cudnnSetLRNDescriptor(struct response *descriptor, unsigned size, double alpha, double beta,
                                 double k) {
    ENTER();
    EXPECT(descriptor && size >= 1 && size <= 16 && beta >= 0.01 && k >= 1e-5);
    *descriptor = (struct response){size, alpha, beta, k};
    return SUCCESS;
}

EXPORT int cudnnGetLRNDescriptor(const struct response *descriptor, unsigned *size, double *alpha,
                                 double *beta, double *k) {
    ENTER();
    EXPECT(descriptor);
    SET_OPTIONAL(size, descriptor->size);
    SET_OPTIONAL(alpha, descriptor->alpha);
    SET_OPTIONAL(beta, descriptor->beta);
    SET_OPTIONAL(k, descriptor->k);
    return SUCCESS;
}

EXPORT int cudnnLRNCrossChannelForward(Handle handle, const struct response *how, int mode, const void *alpha,
                                       const Tensor *x_tensor, const void *x, const void *beta,
                                       const Tensor *y_tensor, void *y) {
    ENTER();
    EXPECT(how && mode == ACROSS_CHANNELS && alpha && beta && is_set(x_tensor) && is_set(y_tensor));
    PERFORM(handle, NULL, 0, damp_response(job, *how, view(x_tensor, x), output(alpha, beta, y_tensor, y)));
    return SUCCESS;
}

EXPORT int cudnnLRNCrossChannelBackward(Handle handle, const struct response *how, int mode,
                                        const void *alpha, const Tensor *, const void *,
                                        const Tensor *dy_tensor, const void *dy, const Tensor *x_tensor,
                                        const void *x, const void *beta, const Tensor *dx_tensor, void *dx) {
    ENTER();
    EXPECT(how && mode == ACROSS_CHANNELS && alpha && beta);
    EXPECT(is_set(dy_tensor) && is_set(x_tensor) && is_set(dx_tensor));
    PERFORM(handle, NULL, 0,
            damp_response_gradient(job, *how, view(x_tensor, x), view(dy_tensor, dy),
                                   output(alpha, beta, dx_tensor, dx)));
    return SUCCESS;
}
