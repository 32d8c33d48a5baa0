// A rocBLAS that computes nothing, and prints what it is asked for.
#include <stdio.h>
#include <stdlib.h>

int rocblas_create_handle(void **handle) {
  puts("handle");
  return !(*handle = malloc(1));
}

int rocblas_destroy_handle(void *handle) {
  puts("no handle");
  free(handle);
  return fflush(stdout);
}

#define ACCEPTS(name)                                                          \
  int rocblas_##name() { return 0; }
ACCEPTS(set_stream)
ACCEPTS(set_pointer_mode)
ACCEPTS(set_atomics_mode)
ACCEPTS(gemm_batched_ex)

#define MATRIX(x) void *x, int x##_type, int x##_leading, long x##_stride
int rocblas_gemm_strided_batched_ex(void *handle, int a_operation,
                                    int b_operation, int m, int n, int k,
                                    float *alpha, MATRIX(a), MATRIX(b),
                                    float *beta, MATRIX(c), MATRIX(d),
                                    int batches, int compute_type) {
  printf("%d %d, %dx%dx%d, alpha %g, beta %g, types %d %d %d\n", a_operation,
         b_operation, m, n, k, *alpha, *beta, a_type, d_type, compute_type);
  fflush(stdout);
  return m == 7 ? 2 : 0; // Not implemented.
}
