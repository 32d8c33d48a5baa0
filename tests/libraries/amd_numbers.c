// Compiled against AMD's headers: asserts our numbers, and declares each
// function both their way and ours.
#include <hipfft/hipfft.h>
#include <rocblas.h>

#include "blas/rocblas_api.h"
#include "cufft/fft.h"
#include "cufft/hipfft_api.h"

#define SAME(ours, theirs) static_assert((int)(ours) == (int)(theirs));
SAME(ROCBLAS_PERFORMANCE_DEGRADED, rocblas_status_perf_degraded)
SAME(ROCBLAS_NONE, rocblas_operation_none)
SAME(ROCBLAS_TRANSPOSE, rocblas_operation_transpose)
SAME(ROCBLAS_CONJUGATE_TRANSPOSE, rocblas_operation_conjugate_transpose)
SAME(ROCBLAS_F16, rocblas_datatype_f16_r)
SAME(ROCBLAS_F32, rocblas_datatype_f32_r)
SAME(ROCBLAS_F64, rocblas_datatype_f64_r)
SAME(ROCBLAS_C32, rocblas_datatype_f32_c)
SAME(ROCBLAS_C64, rocblas_datatype_f64_c)
SAME(ROCBLAS_I8, rocblas_datatype_i8_r)
SAME(ROCBLAS_I32, rocblas_datatype_i32_r)
SAME(ROCBLAS_BF16, rocblas_datatype_bf16_r)
SAME(ROCBLAS_HOST_POINTERS, rocblas_pointer_mode_host)
SAME(ROCBLAS_DEVICE_POINTERS, rocblas_pointer_mode_device)
SAME(ROCBLAS_NO_ATOMICS, rocblas_atomics_not_allowed)
SAME(ROCBLAS_STANDARD_ALGORITHM, rocblas_gemm_algo_standard)
SAME(FORWARD, HIPFFT_FORWARD)
SAME(INVERSE, HIPFFT_BACKWARD)
SAME(R2C, HIPFFT_R2C)
SAME(C2R, HIPFFT_C2R)
SAME(C2C, HIPFFT_C2C)
SAME(D2Z, HIPFFT_D2Z)
SAME(Z2D, HIPFFT_Z2D)
SAME(Z2Z, HIPFFT_Z2Z)
SAME(sizeof(void *), sizeof(hipfftHandle))

#define BOTH(name, parameters)                                                 \
  int ours_##name parameters;                                                  \
  void *both_##name[] = {ours_##name, name};
#define IN_ROCBLAS(name, parameters) BOTH(rocblas_##name, parameters)
#define IN_HIPFFT(name, parameters) BOTH(hipfft##name, parameters)
ROCBLAS_FUNCTIONS(IN_ROCBLAS)
HIPFFT_FUNCTIONS(IN_HIPFFT)
