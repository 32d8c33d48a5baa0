// A call of cuSOLVER: its types under NVIDIA's names, its arrays, and what becomes of a wrong argument.
#pragma once

#include "../base/handle.h"
#include "../base/solver_statuses.h"
#include "../base/status.h"

enum { NOT_SUPPORTED = 9 };
enum { FILL_LOWER, FILL_UPPER };
enum { SIDE_LEFT, SIDE_RIGHT };
enum { OP_N, OP_T, OP_C };
enum { DIAGONAL_NON_UNIT, DIAGONAL_UNIT };
enum { NO_VECTORS, VECTORS };
enum { RANGE_ALL = 1001, RANGE_INDICES, RANGE_VALUES };

typedef struct cusolverDnContext *cusolverDnHandle_t;
typedef struct cusolverDnParams *cusolverDnParams_t;
typedef struct jacobi *syevjInfo_t, *gesvdjInfo_t;
typedef CUstream cudaStream_t;
// The enumerations are passed as int.
typedef int cusolverStatus_t, cusolverEigMode_t, cusolverEigType_t, cusolverEigRange_t, cusolverAlgMode_t;
typedef int cusolverDeterministicMode_t, cusolverMathMode_t, cusolverDnFunction_t, cudaEmulationStrategy_t;
typedef int cublasFillMode_t, cublasSideMode_t, cublasOperation_t, cublasDiagType_t, cudaDataType;
// These are only passed by address.
typedef struct float2 cuComplex;
typedef struct double2 cuDoubleComplex;

struct cusolverDnContext {
    struct handle base;
    CUmemoryPool staging;  // Pinned memory for LAPACK's operands.
    int deterministic_mode, math_mode, emulation_strategy;
};

struct call {
    cusolverDnHandle_t handle;
    const char *parameters;  // The text of the prototype after the handle.
    int *info;               // In device memory.
};

// A matrix, a vector or a batch of either, as the program describes it.
struct array {
    const char *name;
    void *base;
    int type;
    int64_t leading, stride;  // In elements.
    bool is_vector, is_pointer_array, is_on_host;
};

// Counts from 1, as `info` does.
int position_of(struct call call, const char *parameter);

// Says what was expected, puts the parameter's negated position in `info`, and returns INVALID_VALUE.
__attribute__((format(printf, 3, 4))) int reject(struct call call, const char *parameter, const char *format,
                                                 ...);
#define CHECK(parameter, condition) TRY((condition) ? SUCCESS : reject(call, #parameter, "%s", #condition))

// The parameter is the one that has the array's name and ends in _type.
int check_type(struct call call, const char *name, int type, int expected);

static inline bool is_fill_mode(int uplo) {
    return uplo == FILL_LOWER || uplo == FILL_UPPER;
}

static inline bool is_eig_mode(int jobz) {
    return jobz == NO_VECTORS || jobz == VECTORS;
}

static inline bool is_side(int side) {
    return side == SIDE_LEFT || side == SIDE_RIGHT;
}

static inline bool is_operation(int trans) {
    return trans >= OP_N && trans <= OP_C;
}
