// What differs between the copies of cuBLAS and cuBLASLt for each major release of CUDA.
#include "../status.h"

#if RELEASE == 11
const struct version blas_version = {.major = 11, .minor = 11, .patch = 3};
const int runtime_version = 11080;
#elif RELEASE == 12
const struct version blas_version = {.major = 12, .minor = 9, .patch = 1};
const int runtime_version = 12090;
#else
const struct version blas_version = {.major = 13, .minor = 1, .patch = 0};
const int runtime_version = 13000;
#endif
