// Views of tensors, which both of cuDNN's interfaces make from their descriptors.
#pragma once

#include "job.h"

enum {
    DATA_FLOAT,
    DATA_DOUBLE,
    DATA_HALF,
    DATA_INT8,
    DATA_INT32,
    DATA_UINT8 = 6,
    DATA_BFLOAT16 = 9,
    DATA_INT64,
    DATA_BOOLEAN
};
enum { UNKNOWN_TYPE = -1 };

// One of rank zero is a constant, and is zero if nothing is said of it.
struct tensor {
    void *data;
    double factor, beta;  // As in `struct operand`.
    int type, rank;
    int64_t sizes[MOST_AXES], steps[MOST_AXES];
};

// From a cudnnDataType_t.
int type_of(int data_type);
int index_type_of(int data_type);

static inline int arithmetic_of(struct tensor tensor) {
    return facts_of(tensor.type).arithmetic;
}

static inline struct tensor uniform(double value) {
    return (struct tensor){.factor = value};
}

// With a factor of zero nothing is read, since programs then pass memory that they have not written.
static inline struct tensor times(double factor, struct tensor tensor) {
    tensor.factor *= factor;
    return factor ? tensor : uniform(0);
}

static inline struct tensor placed(struct tensor tensor, const void *data) {
    tensor.data = (void *)data;
    return tensor;
}

// An output that becomes alpha times the result, plus beta times what it held.
static inline struct tensor blended(struct tensor tensor, double alpha, double beta) {
    tensor.factor = alpha, tensor.beta = beta;
    return tensor;
}

// Its axes lie in memory in their order, with no gaps.
struct tensor dense_tensor(int type, const void *data, int rank, const int64_t *sizes);
#define DENSE(type, data, ...)                                                                               \
    dense_tensor(type, data, COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

// Memory of the job's, with the sizes of `like` and its order of axes.
struct tensor temporary(struct job *job, struct tensor like, int type);
// The part that is `index` along the first axis.
struct tensor slice_of(struct tensor tensor, int64_t index);
// With a size of one along each axis whose bit is not in `kept_axes`.
struct tensor shrunk(struct tensor tensor, unsigned kept_axes);

// At most INT64_MAX.
int64_t elements_of(struct tensor tensor);
bool same_shape(struct tensor a, struct tensor b);
bool is_dense(struct tensor tensor);
// Sizes are positive, and no offset overflows.
bool is_addressable(struct tensor tensor);

// Checks that a kernel which computes in `arithmetic` can use the tensor.
int operand_of(const struct job *job, struct tensor tensor, int arithmetic, struct operand *operand);
