// The types and numbers in cuSPARSE's prototypes, under NVIDIA's names. Its enumerations are passed as int.
#pragma once

#include "../base/gpu.h"
#include "../base/solver_statuses.h"

typedef struct cusparseContext *cusparseHandle_t;
typedef struct cusparseMatDescr *cusparseMatDescr_t;
typedef struct sparse_descriptor *cusparseSpMatDescr_t, *cusparseSpVecDescr_t;
typedef const struct sparse_descriptor *cusparseConstSpMatDescr_t, *cusparseConstSpVecDescr_t;
typedef struct dense_descriptor *cusparseDnMatDescr_t, *cusparseDnVecDescr_t;
typedef const struct dense_descriptor *cusparseConstDnMatDescr_t, *cusparseConstDnVecDescr_t;
typedef struct cusparseSpGEMMDescr *cusparseSpGEMMDescr_t;
typedef struct solver *cusparseSpSVDescr_t, *cusparseSpSMDescr_t;
typedef struct solver *bsrsv2Info_t, *bsrsm2Info_t, *csrsv2Info_t, *csrilu02Info_t, *csric02Info_t;

typedef CUstream cudaStream_t;
typedef int cudaDataType, libraryPropertyType;
typedef int cusparseStatus_t, cusparsePointerMode_t, cusparseOperation_t, cusparseDirection_t;
typedef int cusparseMatrixType_t, cusparseFillMode_t, cusparseDiagType_t, cusparseIndexBase_t;
typedef int cusparseFormat_t, cusparseOrder_t, cusparseIndexType_t, cusparseSpMatAttribute_t;
typedef int cusparseAction_t, cusparseSolvePolicy_t, cusparseSpSVUpdate_t, cusparseSpSMUpdate_t;
typedef int cusparseSpMVAlg_t, cusparseSpMMAlg_t, cusparseSDDMMAlg_t, cusparseSpGEMMAlg_t;
typedef int cusparseSpSVAlg_t, cusparseSpSMAlg_t, cusparseCsr2CscAlg_t;
typedef int cusparseSparseToDenseAlg_t, cusparseDenseToSparseAlg_t;

// Tolerances are passed by value.
typedef struct {
    float x, y;
} cuComplex;
typedef struct {
    double x, y;
} cuDoubleComplex;

enum { ZERO_PIVOT = 9, NOT_SUPPORTED = 10, INSUFFICIENT_RESOURCES = 11 };
enum { NON_TRANSPOSE, TRANSPOSE, CONJUGATE_TRANSPOSE };
enum { MATRIX_TYPE_GENERAL, MATRIX_TYPE_TRIANGULAR = 3 };
enum { FILL_MODE_LOWER, FILL_MODE_UPPER };
enum { DIAG_TYPE_NON_UNIT, DIAG_TYPE_UNIT };
enum { DIRECTION_ROW, DIRECTION_COLUMN };
enum { ORDER_COL = 1, ORDER_ROW };
enum { INDEX_16U = 1, INDEX_32I, INDEX_64I };
enum { FORMAT_CSR = 1, FORMAT_CSC, FORMAT_COO, FORMAT_BSR = 6 };

// clang-format off
#define TYPE_OF(T)                                                                                           \
    _Generic((T *)0, float *: R_32F, double *: R_64F, cuComplex *: C_32F, cuDoubleComplex *: C_64F)
