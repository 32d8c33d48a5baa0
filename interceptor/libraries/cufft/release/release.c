// The cuFFT of CUDA 11, 12 and 13 have the major versions 10, 11 and 12.
#include "../fft.h"

#if RELEASE == 10
const struct version fft_version = {.major = 10, .minor = 9, .patch = 0};
#elif RELEASE == 11
const struct version fft_version = {.major = 11, .minor = 4, .patch = 1};
#else
const struct version fft_version = {.major = 12, .minor = 0, .patch = 0};
#endif
