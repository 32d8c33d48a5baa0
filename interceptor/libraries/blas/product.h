// What cuBLAS and cuBLASLt share: statuses, views of operands, and the products that run on them.
#pragma once

#include "../base/gpu.h"
#include "../kernels/arguments.h"

enum {
    SUCCESS = 0,
    NOT_INITIALIZED = 1,
    ALLOC_FAILED = 3,
    INVALID_VALUE = 7,
    MAPPING_ERROR = 11,
    EXECUTION_FAILED = 13,
    NOT_SUPPORTED = 15,
};
enum { OP_N, OP_T, OP_C };
enum { POINTER_MODE_HOST, POINTER_MODE_DEVICE };
enum { COMPUTE_16F = 64, COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32I = 72 };

extern const struct status_text blas_statuses[];
extern const struct version blas_version;
extern const int runtime_version;

// The function that the program called, for messages. Each that can complain starts with ENTER.
extern __thread const char *called_function;
#define ENTER() (called_function = __func__)

// Returns INVALID_VALUE, and says why, unless the condition holds.
#define EXPECT(condition) TRY((condition) ? SUCCESS : invalid_value(#condition))
int invalid_value(const char *expectation);

#define UNSUPPORTED(format, ...)                                                                             \
    (say_once("%s does not support " format, called_function __VA_OPT__(, ) __VA_ARGS__), NOT_SUPPORTED)

static inline int status_of(CUresult result) {
    return !result ? SUCCESS : result == CUDA_ERROR_OUT_OF_MEMORY ? ALLOC_FAILED : EXECUTION_FAILED;
}

static inline bool is_operation(int operation) {
    return operation >= OP_N && operation <= OP_C;
}

static inline struct matrix dense(int type, const void *base, int64_t leading) {
    return (struct matrix){(void *)base,           .row_step = 1,          .column_step = leading,
                           .below = ALL_DIAGONALS, .above = ALL_DIAGONALS, .type = type};
}

static inline struct matrix conjugated_if(bool condition, struct matrix matrix) {
    matrix.conjugate ^= condition && is_complex(matrix.type);
    return matrix;
}

static inline struct matrix operated(int operation, struct matrix matrix) {
    return operation == OP_N ? matrix : conjugated_if(operation == OP_C, transposed(matrix));
}

static inline struct scalar constant(int type, double value) {
    return (struct scalar){.real = value, .type = type};
}

// False for a value that only the device can read.
static inline bool is_zero(struct scalar scalar) {
    return !scalar.pointer && !scalar.real && !scalar.imaginary;
}

struct scalar scalar_at(const void *pointer, int type, int pointer_mode);

// Folds a cublasComputeType_t, or the cudaDataType that CUDA 10 took for it, into one of the four above.
// The others only allow less precision, or forbid what we never do.
int basic_compute_type(int compute_type);
// Finds the type of alpha and beta, if cublasGemmEx has this combination.
int gemm_scale_type(int compute_type, int a_type, int b_type, int c_type, int *scale_type);

int multiply(CUstream stream, struct product product);
// Leaves out the bias and the activation. CUDA_ERROR_NOT_SUPPORTED leaves the product to our kernels.
CUresult rocblas_multiply(CUstream stream, const struct product *product);
bool rocblas_takes(CUstream stream, const struct product *product);
// Takes a(i, j) b(i, j) for the product, or a(i, j) alone without a b.
int multiply_entries(CUstream stream, struct product product);
// Sums each row of `matrices`, which are m by k, into the one column of `sums`.
int sum_rows(CUstream stream, struct matrix matrices, struct matrix sums, int64_t m, int64_t k,
             int64_t batches);
// Whether the same steps reach every element.
bool is_plain(struct matrix matrix);
int launch_solve(CUstream stream, struct solution solution);
