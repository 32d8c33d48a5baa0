// What the parts of cuFFT share.
#pragma once

#include "../base/gpu.h"
#include "../base/status.h"

enum {
    SUCCESS = 0,
    INVALID_PLAN = 1,
    ALLOC_FAILED = 2,
    INVALID_TYPE = 3,
    INVALID_VALUE = 4,
    INTERNAL_ERROR = 5,
    EXECUTION_FAILED = 6,
    INVALID_SIZE = 8,
    NO_WORKSPACE = 13,
    NOT_SUPPORTED = 16,
};
enum { FORWARD = -1, INVERSE = 1 };
enum { R2C = 0x2a, C2R = 0x2c, C2C = 0x29, D2Z = 0x6a, Z2D = 0x6c, Z2Z = 0x69 };
enum { MOST_RANK = 3, TRANSFORM_TYPES = 6 };

extern const struct version fft_version;

// How the input or the output lies in memory, in cuFFT's terms.
struct layout {
    int type;
    long long embedding[MOST_RANK], stride, distance;
};

struct problem {
    int rank;
    long long lengths[MOST_RANK], batches;
    struct layout in, out;
    bool is_packed;  // Only the layouts' types are given. The rest depends on whether it runs in place.
};

static inline bool is_real(const struct problem *problem) {
    return !is_complex(problem->in.type) || !is_complex(problem->out.type);
}

struct execution {
    void *in, *out, *work;
    int direction;
    CUstream stream;
};
