// The descriptors of tensors and filters.
#include "descriptors.h"

DESCRIPTOR(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor, Tensor)
DESCRIPTOR(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor, Tensor)

// Without strides, the format gives them.
static int set(Tensor *descriptor, int data_type, int format, int rank, const int *sizes,
               const int *strides) {
    EXPECT(descriptor && sizes && rank > 0);
    if (rank > MOST_AXES || (format != NCHW && format != NHWC))
        return UNSUPPORTED("more than %d dimensions, or channels in vectors", MOST_AXES);
    if (type_of(data_type) == UNKNOWN_TYPE)
        return UNSUPPORTED("the data type %d", data_type);
    struct tensor tensor = {.factor = 1, .type = type_of(data_type), .rank = rank};
    widen_sizes(tensor.sizes, sizes, rank);
    EXPECT(is_addressable(tensor));
    if (strides) {
        widen_sizes(tensor.steps, strides, rank);
        EXPECT(is_addressable(tensor));
    } else {
        for (int a = 0; a < rank; a++)
            tensor.steps[a] = format == NHWC && a == 1 ? 0 : rank - a;
        tensor = temporary(&(struct job){.only_measures = true}, tensor, tensor.type);
    }
    *descriptor = (Tensor){tensor, data_type, format};
    return SUCCESS;
}

EXPORT int cudnnSetTensor4dDescriptor(Tensor *descriptor, int format, int data_type, int n, int c, int h,
                                      int w) {
    ENTER();
    return set(descriptor, data_type, format, 4, (int[]){n, c, h, w}, NULL);
}

EXPORT int cudnnSetTensor4dDescriptorEx(Tensor *descriptor, int data_type, int n, int c, int h, int w,
                                        int n_stride, int c_stride, int h_stride, int w_stride) {
    ENTER();
    return set(descriptor, data_type, NCHW, 4, (int[]){n, c, h, w},
               (int[]){n_stride, c_stride, h_stride, w_stride});
}

EXPORT int cudnnSetTensorNdDescriptor(Tensor *descriptor, int data_type, int rank, const int *sizes,
                                      const int *strides) {
    ENTER();
    EXPECT(strides);
    return set(descriptor, data_type, NCHW, rank, sizes, strides);
}

EXPORT int cudnnSetTensorNdDescriptorEx(Tensor *descriptor, int format, int data_type, int rank,
                                        const int *sizes) {
    ENTER();
    return set(descriptor, data_type, format, rank, sizes, NULL);
}

EXPORT int cudnnSetFilter4dDescriptor(Tensor *descriptor, int data_type, int format, int k, int c, int h,
                                      int w) {
    ENTER();
    return set(descriptor, data_type, format, 4, (int[]){k, c, h, w}, NULL);
}

EXPORT int cudnnSetFilterNdDescriptor(Tensor *descriptor, int data_type, int format, int rank,
                                      const int *sizes) {
    ENTER();
    return set(descriptor, data_type, format, rank, sizes, NULL);
}

static int get(const Tensor *descriptor, int room, int *data_type, int *format, int *rank, int *sizes,
               int *strides) {
    EXPECT(descriptor && room >= 0);
    SET_OPTIONAL(data_type, descriptor->data_type);
    SET_OPTIONAL(format, descriptor->format);
    SET_OPTIONAL(rank, descriptor->tensor.rank);
    copy_sizes(sizes, descriptor->tensor.sizes, MIN(room, descriptor->tensor.rank));
    copy_sizes(strides, descriptor->tensor.steps, MIN(room, descriptor->tensor.rank));
    return SUCCESS;
}

EXPORT int cudnnGetTensorNdDescriptor(const Tensor *descriptor, int room, int *data_type, int *rank,
                                      int *sizes, int *strides) {
    ENTER();
    return get(descriptor, room, data_type, NULL, rank, sizes, strides);
}

EXPORT int cudnnGetFilterNdDescriptor(const Tensor *descriptor, int room, int *data_type, int *format,
                                      int *rank, int *sizes) {
    ENTER();
    return get(descriptor, room, data_type, format, rank, sizes, NULL);
}

EXPORT int cudnnGetTensor4dDescriptor(const Tensor *descriptor, int *data_type, int *n, int *c, int *h,
                                      int *w, int *n_stride, int *c_stride, int *h_stride, int *w_stride) {
    ENTER();
    TRY(get(descriptor, 0, data_type, NULL, NULL, NULL, NULL));
    scatter_four(descriptor->tensor.sizes, n, c, h, w);
    scatter_four(descriptor->tensor.steps, n_stride, c_stride, h_stride, w_stride);
    return SUCCESS;
}

EXPORT int cudnnGetFilter4dDescriptor(const Tensor *descriptor, int *data_type, int *format, int *k, int *c,
                                      int *h, int *w) {
    ENTER();
    TRY(get(descriptor, 0, data_type, format, NULL, NULL, NULL));
    scatter_four(descriptor->tensor.sizes, k, c, h, w);
    return SUCCESS;
}

static int get_bytes(const Tensor *descriptor, size_t *bytes) {
    EXPECT(is_set(descriptor) && bytes);
    size_t span = 1;
    for (int a = 0; a < descriptor->tensor.rank; a++)
        span += (descriptor->tensor.sizes[a] - 1) * descriptor->tensor.steps[a];
    *bytes = span * facts_of(descriptor->tensor.type).size;
    return SUCCESS;
}

EXPORT int cudnnGetTensorSizeInBytes(const Tensor *descriptor, size_t *bytes) {
    ENTER();
    return get_bytes(descriptor, bytes);
}

EXPORT int cudnnGetFilterSizeInBytes(const Tensor *descriptor, size_t *bytes) {
    ENTER();
    return get_bytes(descriptor, bytes);
}
