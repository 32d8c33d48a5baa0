// The backend's descriptors: sets of attributes, which others share once they are final.
#pragma once

#include "../operations/tensor.h"

// cudnnBackendDescriptorType_t
enum kind {
    POINTWISE,
    CONVOLUTION,
    ENGINE,
    ENGINECFG,
    ENGINEHEUR,
    EXECUTION_PLAN,
    CONVOLUTION_FORWARD = 10,
    CONVOLUTION_BWD_FILTER,
    CONVOLUTION_BWD_DATA,
    POINTWISE_OPERATION,
    OPERATIONGRAPH = 15,
    VARIANT_PACK,
    TENSOR,
    MATMUL,
    MATMUL_OPERATION,
    REDUCTION = 21,
    REDUCTION_OPERATION,
    RESAMPLE = 24,
    RESAMPLE_FWD,
    RESAMPLE_BWD,
    NORM_FWD = 29,
    NORM_BWD,
};

// cudnnBackendAttributeType_t
enum {
    ANY_TYPE = -1,
    TYPE_HANDLE,
    TYPE_DATA_TYPE,
    TYPE_BOOLEAN,
    TYPE_INT64,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_POINTER,
    TYPE_CONVOLUTION_MODE,
    TYPE_NAN_PROPAGATION = 10,
    TYPE_NUMERICAL_NOTE,
    TYPE_POINTWISE_MODE = 14,
    TYPE_DESCRIPTOR,
    TYPE_REDUCTION_OPERATOR = 18,
    TYPE_BEHAVIOUR_NOTE,
    TYPE_REORDERING_MODE,
    TYPE_RESAMPLE_MODE,
    TYPE_PADDING_MODE,
    TYPE_INT32,
    TYPE_CHAR,
    TYPE_FRACTION = 26,
    TYPE_NORM_MODE,
    TYPE_NORM_PHASE,
};

enum role { REQUIRED = 1, WRITTEN = 2, WRITTEN_IN_TRAINING = 4, INDICES = 8 };

enum {
#define A(kind, name, number, type, role) name = number,
#include "attributes.def"
#undef A
};

struct attribute {
    int name, type, role;
    bool is_understood;
    int64_t count;
    void *values;
};

struct descriptor {
    _Atomic int users;
    enum kind kind;
    bool is_final;
    int count;
    struct attribute *attributes;
};

struct descriptor *descriptor_create(enum kind kind);
void descriptor_release(struct descriptor *descriptor);
int descriptor_set(struct descriptor *descriptor, int name, int type, int64_t count, const void *values);
// Gives a program up to `room` values. Descriptors are copied into the ones that it has made.
int descriptor_give(struct attribute attribute, int type, int64_t room, int64_t *count, void *values);
int require_attributes(const struct descriptor *descriptor);
// Also of the descriptors in it.
int require_understood(const struct descriptor *descriptor);

// One that is not set has no values.
struct attribute attribute_of(const struct descriptor *descriptor, int name);
// A value of any type of number, or `otherwise` if there is none.
double number_at(struct attribute attribute, int64_t index, double otherwise);

static inline double number_of(const struct descriptor *descriptor, int name, double otherwise) {
    return number_at(attribute_of(descriptor, name), 0, otherwise);
}

// Null if it is not set.
static inline struct descriptor *inner_of(const struct descriptor *descriptor, int name) {
    struct attribute attribute = attribute_of(descriptor, name);
    return attribute.count ? *(struct descriptor **)attribute.values : NULL;
}
