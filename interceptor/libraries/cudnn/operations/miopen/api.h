// The part of MIOpen that we call. tests/libraries/test_amd_libraries.py compares it with AMD's headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    MIOPEN_F16 = 0,
    MIOPEN_F32 = 1,
    MIOPEN_BF16 = 5,
    MIOPEN_NCHW = 0,
    MIOPEN_NHWC = 1,
    MIOPEN_NCDHW = 7,
    MIOPEN_NDHWC = 8,
    MIOPEN_CROSS_CORRELATION = 0,
    MIOPEN_DETERMINISTIC = 1,
    MIOPEN_BY_PRODUCTS = 0,
    MIOPEN_NOT_IMPLEMENTED = 6,
};

// The numbers of ConvDirectNaiveConvFwd, Bwd and Wrw. MIOpen never gives a solver's number to another.
enum { MIOPEN_FIRST_NAIVE_SOLVER = 85, MIOPEN_LAST_NAIVE_SOLVER = 87 };

struct miopen_solution {
    float time;
    size_t workspace_bytes;
    uint64_t solver;
    int algorithm;
};

// Each direction takes the tensors that it reads, the convolution, and the tensor that it writes.
#define MIOPEN_PROBLEM void *handle, void *first, void *second, void *convolution, void *result
#define MIOPEN_DIRECTION(X, name)                                                                            \
    X(name##GetSolution, (MIOPEN_PROBLEM, size_t room, size_t *count, struct miopen_solution *solutions))    \
    X(name##Immediate, (void *handle, void *first, const void *, void *second, const void *,                 \
                        void *convolution, void *result, void *, void *workspace, size_t, uint64_t solver))

#define MIOPEN_FUNCTIONS(X)                                                                                  \
    X(CreateWithStream, (void **handle, void *stream))                                                       \
    X(Destroy, (void *handle))                                                                               \
    X(CreateTensorDescriptor, (void **tensor))                                                               \
    X(SetNdTensorDescriptorWithLayout, (void *tensor, int type, int layout, const int *sizes, int rank))     \
    X(DestroyTensorDescriptor, (void *tensor))                                                               \
    X(CreateConvolutionDescriptor, (void **convolution))                                                     \
    X(InitConvolutionNdDescriptor,                                                                           \
      (void *convolution, int axes, const int *padding, const int *strides, const int *dilations, int mode)) \
    X(SetConvolutionGroupCount, (void *convolution, int groups))                                             \
    X(SetConvolutionAttribute, (void *convolution, int attribute, int value))                                \
    X(DestroyConvolutionDescriptor, (void *convolution))                                                     \
    MIOPEN_DIRECTION(X, ConvolutionForward)                                                                  \
    MIOPEN_DIRECTION(X, ConvolutionBackwardData)                                                             \
    MIOPEN_DIRECTION(X, ConvolutionBackwardWeights)
