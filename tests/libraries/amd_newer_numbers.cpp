// As amd_numbers.c, for the libraries that we need from ROCm 6 or later.
// hipBLASLt's header is C++.
#include <rocsolver/rocsolver.h>
#include <rocsparse/rocsparse.h>

#include "base/data_types.h"
#include "blas/rocblas_api.h"
#include "cublasLt/hipblaslt_api.h"
#include "cudnn/operations/miopen/api.h"
#include "cusolver/rocsolver/api.h"
#include "cusparse/rocsparse/api.h"
#include "nccl/kernels/combination.h"
#include "nccl/rccl/api.h"

#define SAME(ours, theirs) static_assert((long)(ours) == (long)(theirs));
#define SAME_PLACE(Ours, our_field, Theirs, their_field)                       \
  SAME(offsetof(Ours, our_field), offsetof(Theirs, their_field))
#define BOTH(name, parameters)                                                 \
  extern "C" int ours_##name parameters;                                       \
  void *both_##name[] = {(void *)ours_##name, (void *)name};

SAME(ROCSOLVER_PERFORMANCE_DEGRADED, rocblas_status_perf_degraded)
SAME(ROCSOLVER_SIZE_INCREASED, rocblas_status_size_increased)
SAME(ROCSOLVER_SIZE_UNCHANGED, rocblas_status_size_unchanged)
SAME(ROCSOLVER_NO_ATOMICS, rocblas_atomics_not_allowed)
SAME(ROCSOLVER_NONE, rocblas_operation_none)
SAME(ROCSOLVER_TRANSPOSE, rocblas_operation_transpose)
SAME(ROCSOLVER_CONJUGATE_TRANSPOSE, rocblas_operation_conjugate_transpose)
SAME(ROCSOLVER_UPPER, rocblas_fill_upper)
SAME(ROCSOLVER_LOWER, rocblas_fill_lower)
SAME(ROCSOLVER_NON_UNIT, rocblas_diagonal_non_unit)
SAME(ROCSOLVER_UNIT, rocblas_diagonal_unit)
SAME(ROCSOLVER_LEFT, rocblas_side_left)
SAME(ROCSOLVER_RIGHT, rocblas_side_right)
SAME(ROCSOLVER_ALL_VECTORS, rocblas_svect_all)
SAME(ROCSOLVER_SINGULAR_VECTORS, rocblas_svect_singular)
SAME(ROCSOLVER_NO_SINGULAR_VECTORS, rocblas_svect_none)
SAME(ROCSOLVER_IN_PLACE, rocblas_inplace)
SAME(ROCSOLVER_EIGENVECTORS, rocblas_evect_original)
SAME(ROCSOLVER_NO_EIGENVECTORS, rocblas_evect_none)
#define IN_ROCBLAS(name, parameters) BOTH(rocblas_##name, parameters)
#define IN_ROCSOLVER(name, complex_name, parameters)                           \
  BOTH(rocsolver_s##name, parameters)                                          \
  BOTH(rocsolver_d##name, parameters)                                          \
      BOTH(rocsolver_c##complex_name, parameters)                              \
          BOTH(rocsolver_z##complex_name, parameters)
ROCSOLVER_HANDLE_FUNCTIONS(IN_ROCBLAS)
ROCSOLVER_ROUTINES(IN_ROCSOLVER)

SAME(ROCSPARSE_NONE, rocsparse_operation_none)
SAME(ROCSPARSE_CONJUGATE_TRANSPOSE, rocsparse_operation_conjugate_transpose)
SAME(ROCSPARSE_F32, rocsparse_datatype_f32_r)
SAME(ROCSPARSE_F64, rocsparse_datatype_f64_r)
SAME(ROCSPARSE_C32, rocsparse_datatype_f32_c)
SAME(ROCSPARSE_C64, rocsparse_datatype_f64_c)
SAME(ROCSPARSE_NARROW_INDICES, rocsparse_indextype_i32)
SAME(ROCSPARSE_WIDE_INDICES, rocsparse_indextype_i64)
SAME(ROCSPARSE_BY_ROWS, rocsparse_order_row)
SAME(ROCSPARSE_BY_COLUMNS, rocsparse_order_column)
SAME(ROCSPARSE_HOST_POINTERS, rocsparse_pointer_mode_host)
SAME(ROCSPARSE_DEVICE_POINTERS, rocsparse_pointer_mode_device)
SAME(ROCSPARSE_SPMV_ROW_SPLIT, rocsparse_spmv_alg_csr_stream)
SAME(ROCSPARSE_SPMM_ROW_SPLIT, rocsparse_spmm_alg_csr_row_split)
SAME(ROCSPARSE_BUFFER_SIZE, rocsparse_spmv_stage_buffer_size)
SAME(ROCSPARSE_PREPROCESS, rocsparse_spmv_stage_preprocess)
SAME(ROCSPARSE_COMPUTE, rocsparse_spmv_stage_compute)
SAME(ROCSPARSE_BUFFER_SIZE, rocsparse_spmm_stage_buffer_size)
SAME(ROCSPARSE_PREPROCESS, rocsparse_spmm_stage_preprocess)
SAME(ROCSPARSE_COMPUTE, rocsparse_spmm_stage_compute)
#define IN_ROCSPARSE(name, parameters) BOTH(rocsparse_##name, parameters)
ROCSPARSE_FUNCTIONS(IN_ROCSPARSE)

// Debian has the rest only from ROCm 7.
#if __has_include(<hipblaslt/hipblaslt.h>)
#include <hipblaslt/hipblaslt.h>
#include <miopen/miopen.h>
#include <rccl/rccl.h>

SAME(MIOPEN_F16, miopenHalf)
SAME(MIOPEN_F32, miopenFloat)
SAME(MIOPEN_BF16, miopenBFloat16)
SAME(MIOPEN_NCHW, miopenTensorNCHW)
SAME(MIOPEN_NHWC, miopenTensorNHWC)
SAME(MIOPEN_NCDHW, miopenTensorNCDHW)
SAME(MIOPEN_NDHWC, miopenTensorNDHWC)
SAME(MIOPEN_CROSS_CORRELATION, miopenConvolution)
SAME(MIOPEN_BY_PRODUCTS, miopenConvolutionAlgoGEMM)
SAME(MIOPEN_NOT_IMPLEMENTED, miopenStatusNotImplemented)
SAME(MIOPEN_DETERMINISTIC, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC)
SAME(sizeof(miopen_solution), sizeof(miopenConvSolution_t))
SAME_PLACE(miopen_solution, workspace_bytes, miopenConvSolution_t,
           workspace_size)
SAME_PLACE(miopen_solution, solver, miopenConvSolution_t, solution_id)
SAME_PLACE(miopen_solution, algorithm, miopenConvSolution_t, algorithm)
#define IN_MIOPEN(name, parameters) BOTH(miopen##name, parameters)
MIOPEN_FUNCTIONS(IN_MIOPEN)

SAME(I8, ncclInt8)
SAME(U8, ncclUint8)
SAME(I32, ncclInt32)
SAME(U32, ncclUint32)
SAME(I64, ncclInt64)
SAME(U64, ncclUint64)
SAME(F16, ncclFloat16)
SAME(F32, ncclFloat32)
SAME(F64, ncclFloat64)
SAME(BF16, ncclBfloat16)
SAME(SUM, ncclSum)
SAME(PRODUCT, ncclProd)
SAME(MAXIMUM, ncclMax)
SAME(MINIMUM, ncclMin)
SAME(AVERAGE, ncclAvg)
SAME(sizeof(rccl_id), sizeof(ncclUniqueId))
#define IN_RCCL(name, parameters) BOTH(nccl##name, parameters)
RCCL_FUNCTIONS(IN_RCCL)

SAME(R_16F, HIP_R_16F)
SAME(R_16BF, HIP_R_16BF)
SAME(R_32F, HIP_R_32F)
SAME(ROCBLAS_NONE, HIPBLAS_OP_N)
SAME(ROCBLAS_TRANSPOSE, HIPBLAS_OP_T)
SAME(AMD_LT_COMPUTE_32F, HIPBLAS_COMPUTE_32F)
SAME(AMD_LT_NOT_SUPPORTED, HIPBLAS_STATUS_NOT_SUPPORTED)
SAME(AMD_LT_BATCHES, HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT)
SAME(AMD_LT_BATCH_STEP, HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)
SAME(AMD_LT_WORKSPACE_BYTES, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
SAME(AMD_LT_A_OPERATION, HIPBLASLT_MATMUL_DESC_TRANSA)
SAME(AMD_LT_B_OPERATION, HIPBLASLT_MATMUL_DESC_TRANSB)
SAME(AMD_LT_EPILOGUE, HIPBLASLT_MATMUL_DESC_EPILOGUE)
SAME(AMD_LT_BIAS, HIPBLASLT_MATMUL_DESC_BIAS_POINTER)
SAME(AMD_LT_BIAS_TYPE, HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE)
SAME(AMD_LT_AUXILIARY, HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER)
SAME(AMD_LT_AUXILIARY_LEADING, HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD)
SAME(AMD_LT_AUXILIARY_BATCH_STEP,
     HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE)
// cuBLASLt's numbers, which are passed on.
SAME(2, HIPBLASLT_EPILOGUE_RELU)
SAME(4, HIPBLASLT_EPILOGUE_BIAS)
SAME(6, HIPBLASLT_EPILOGUE_RELU_BIAS)
SAME(32, HIPBLASLT_EPILOGUE_GELU)
SAME(36, HIPBLASLT_EPILOGUE_GELU_BIAS)
SAME(160, HIPBLASLT_EPILOGUE_GELU_AUX)
SAME(164, HIPBLASLT_EPILOGUE_GELU_AUX_BIAS)
typedef hipblasLtMatmulHeuristicResult_t Heuristic;
SAME(sizeof(amd_lt_heuristic), sizeof(Heuristic))
SAME_PLACE(amd_lt_heuristic, workspace_bytes, Heuristic, workspaceSize)
SAME_PLACE(amd_lt_heuristic, status, Heuristic, state)
#define IN_HIPBLASLT(name, parameters) BOTH(hipblasLt##name, parameters)
HIPBLASLT_FUNCTIONS(IN_HIPBLASLT)
#endif
