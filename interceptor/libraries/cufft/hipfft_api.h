// The part of hipFFT that we call. Its types and directions have cuFFT's numbers.
// tests/libraries/test_amd_libraries.py compares this with AMD's headers.
#pragma once

#include <stddef.h>

#define HIPFFT_SIDE const long long *, long long, long long

#define HIPFFT_FUNCTIONS(X)                                                                                  \
    X(Create, (void **plan))                                                                                 \
    X(Destroy, (void *plan))                                                                                 \
    X(MakePlanMany64, (void *plan, int rank, const long long *lengths, HIPFFT_SIDE, HIPFFT_SIDE, int type,   \
                       long long batches, size_t *work_size))                                                \
    X(SetAutoAllocation, (void *plan, int allocates))                                                        \
    X(SetWorkArea, (void *plan, void *work))                                                                 \
    X(SetStream, (void *plan, void *stream))                                                                 \
    X(ExecC2C, (void *plan, void *in, void *out, int direction))                                             \
    X(ExecZ2Z, (void *plan, void *in, void *out, int direction))                                             \
    X(ExecR2C, (void *plan, void *in, void *out))                                                            \
    X(ExecC2R, (void *plan, void *in, void *out))                                                            \
    X(ExecD2Z, (void *plan, void *in, void *out))                                                            \
    X(ExecZ2D, (void *plan, void *in, void *out))
