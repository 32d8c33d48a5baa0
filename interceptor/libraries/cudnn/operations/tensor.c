#include "tensor.h"

int type_of(int data_type) {
    switch (data_type) {
    case DATA_FLOAT: return R_32F;
    case DATA_DOUBLE: return R_64F;
    case DATA_HALF: return R_16F;
    case DATA_BFLOAT16: return R_16BF;
    case DATA_INT8: return R_8I;
    default: return UNKNOWN_TYPE;
    }
}

int index_type_of(int data_type) {
    switch (data_type) {
    case DATA_INT8:
    case DATA_UINT8: return R_8I;
    case DATA_INT32: return R_32I;
    case DATA_INT64: return R_64I;
    default: return UNKNOWN_TYPE;
    }
}

struct tensor dense_tensor(int type, const void *data, int rank, const int64_t *sizes) {
    struct tensor tensor = {.data = (void *)data, .factor = 1, .type = type, .rank = rank};
    uint64_t step = 1;
    for (int a = rank - 1; a >= 0; step *= sizes[a--])
        tensor.sizes[a] = sizes[a], tensor.steps[a] = step;
    return tensor;
}

struct tensor temporary(struct job *job, struct tensor like, int type) {
    struct tensor tensor = blended(like, 1, 0);
    for (int a = 0; a < like.rank; a++) {
        tensor.steps[a] = 1;
        for (int inner = 0; inner < like.rank; inner++)
            if (like.steps[inner] < like.steps[a] || (like.steps[inner] == like.steps[a] && inner > a))
                tensor.steps[a] *= like.sizes[inner];
    }
    tensor.type = type;
    return placed(tensor, job_take(job, elements_of(like) * facts_of(type).size));
}

struct tensor slice_of(struct tensor tensor, int64_t index) {
    if (tensor.data)
        tensor.data = (char *)tensor.data + index * tensor.steps[0] * facts_of(tensor.type).size;
    tensor.rank--;
    memmove(tensor.sizes, tensor.sizes + 1, tensor.rank * sizeof(int64_t));
    memmove(tensor.steps, tensor.steps + 1, tensor.rank * sizeof(int64_t));
    return tensor;
}

struct tensor shrunk(struct tensor tensor, unsigned kept_axes) {
    for (int a = 0; a < tensor.rank; a++)
        if (!(kept_axes >> a & 1))
            tensor.sizes[a] = 1;
    return tensor;
}

int64_t elements_of(struct tensor tensor) {
    int64_t count = 1;
    for (int a = 0; a < tensor.rank; a++)
        if (__builtin_mul_overflow(count, tensor.sizes[a], &count))
            return INT64_MAX;
    return count;
}

bool same_shape(struct tensor a, struct tensor b) {
    return a.rank == b.rank && !memcmp(a.sizes, b.sizes, a.rank * sizeof *a.sizes);
}

bool is_dense(struct tensor tensor) {
    struct tensor dense = dense_tensor(tensor.type, NULL, tensor.rank, tensor.sizes);
    for (int a = 0; a < tensor.rank; a++)
        if (tensor.sizes[a] > 1 && tensor.steps[a] != dense.steps[a])
            return false;
    return true;
}

bool is_addressable(struct tensor tensor) {
    const int64_t most = (int64_t)1 << 48;
    for (int a = 0; a < tensor.rank; a++)
        if (tensor.sizes[a] < 1 || tensor.sizes[a] > INT32_MAX || tensor.steps[a] < 0 ||
            tensor.steps[a] > most / tensor.sizes[a])
            return false;
    return elements_of(tensor) <= most;
}

int operand_of(const struct job *job, struct tensor tensor, int arithmetic, struct operand *operand) {
    *operand = (struct operand){tensor.data, tensor.factor, tensor.beta, tensor.type};
    if (!tensor.rank)
        return SUCCESS;
    if (tensor.type == UNKNOWN_TYPE)
        return UNSUPPORTED("tensors whose type is not half, bfloat16, float, double or int8");
    if (arithmetic_of(tensor) != arithmetic)
        return UNSUPPORTED("doubles together with another type");
    EXPECT(tensor.data || job->only_measures);
    EXPECT((uintptr_t)tensor.data % facts_of(tensor.type).size == 0);
    return SUCCESS;
}
