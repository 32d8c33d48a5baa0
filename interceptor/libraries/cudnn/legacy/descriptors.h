// What the functions of the legacy interface share.
#pragma once

#include "../handle.h"
#include "../operations/dropout.h"
#include "../operations/elementwise.h"

#define DESCRIPTOR(create, destroy, Type, ...)                                                               \
    EXPORT int create(Type **descriptor) {                                                                   \
        ENTER();                                                                                             \
        EXPECT(descriptor);                                                                                  \
        return (*descriptor = duplicate(&(Type){__VA_ARGS__}, sizeof(Type))) ? SUCCESS : ALLOC_FAILED;       \
    }                                                                                                        \
    EXPORT int destroy(Type *descriptor) {                                                                   \
        free(descriptor);                                                                                    \
        return SUCCESS;                                                                                      \
    }

#define FIELD(getter, setter, Type, Value, field)                                                            \
    EXPORT int getter(const Type *descriptor, Value *value) {                                                \
        ENTER();                                                                                             \
        EXPECT(descriptor && value);                                                                         \
        *value = descriptor->field;                                                                          \
        return SUCCESS;                                                                                      \
    }                                                                                                        \
    EXPORT int setter(Type *descriptor, Value value) {                                                       \
        ENTER();                                                                                             \
        EXPECT(descriptor);                                                                                  \
        descriptor->field = value;                                                                           \
        return SUCCESS;                                                                                      \
    }

enum { NCHW, NHWC };
enum { PROPAGATE_NAN = 1 };

// Of a tensor or of a filter.
typedef struct {
    struct tensor tensor;
    int data_type, format;
} Tensor;

static inline bool is_set(const Tensor *descriptor) {
    return descriptor && descriptor->tensor.rank;
}

static inline struct tensor view(const Tensor *descriptor, const void *data) {
    return placed(descriptor->tensor, data);
}

// Factors are floats, unless the tensor holds doubles.
static inline double factor_for(const Tensor *descriptor, const void *factor) {
    return descriptor->data_type == DATA_DOUBLE ? *(const double *)factor : *(const float *)factor;
}

static inline struct tensor output(const void *alpha, const void *beta, const Tensor *descriptor,
                                   void *data) {
    return blended(view(descriptor, data), factor_for(descriptor, alpha), factor_for(descriptor, beta));
}

static inline void copy_sizes(int *to, const int64_t *from, int count) {
    for (int i = 0; to && i < count; i++)
        to[i] = from[i];
}

static inline void scatter_two(const int64_t *values, int *first, int *second) {
    copy_sizes(first, values, 1), copy_sizes(second, values + 1, 1);
}

static inline void scatter_four(const int64_t *values, int *n, int *c, int *h, int *w) {
    scatter_two(values, n, c), scatter_two(values + 2, h, w);
}

static inline void widen_sizes(int64_t *to, const int *from, int count) {
    for (int i = 0; i < count; i++)
        to[i] = from[i];
}

enum activation_mode { BY_SIGMOID, BY_RELU, BY_TANH, BY_CLIPPED_RELU, BY_ELU, BY_IDENTITY, BY_SWISH };

typedef struct {
    int mode, nan_option;
    double coefficient, swish_beta;
} Activation;
