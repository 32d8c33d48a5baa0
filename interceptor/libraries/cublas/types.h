// The types in cuBLAS's prototypes, under NVIDIA's names. Its enumerations are passed as int.
#pragma once

#include "../base/gpu.h"

typedef struct cublasContext *cublasHandle_t;
typedef CUstream cudaStream_t;
typedef int cublasStatus_t, cublasOperation_t, cublasFillMode_t, cublasDiagType_t, cublasSideMode_t;
typedef int cublasPointerMode_t, cublasMath_t, cublasAtomicsMode_t, cublasComputeType_t, cublasGemmAlgo_t;
typedef int cudaDataType, libraryPropertyType;

// The host only passes these on by address.
typedef struct float2 cuComplex;
typedef struct double2 cuDoubleComplex;
typedef struct __half __half;
typedef struct __nv_bfloat16 __nv_bfloat16;

// clang-format off
#define TYPE_OF(T)                                                                                           \
    _Generic((T *)0, float *: R_32F, double *: R_64F, cuComplex *: C_32F, cuDoubleComplex *: C_64F,          \
             __half *: R_16F, __nv_bfloat16 *: R_16BF, int *: R_32I, int64_t *: R_64I)
