// How the lines along one axis are split into passes, and each pass into stages.
#pragma once

#include "fft.h"
#include "kernels/fft_pass.h"

enum { MOST_PASSES = 8 };

struct schedule {
    int type;        // The complex type that is computed in.
    bool is_halved;  // A real line of even length is transformed as its pairs.
    int64_t length;  // Of the complex line that is transformed.
    int64_t padded;  // More than that, if it is done by Bluestein's convolution.
    int passes;
    struct fft_tile tiles[MOST_PASSES];
    // These, and the pointers in the tiles, are set when the tables are made.
    struct fft_roots joining_roots, halving_roots;
    struct fft_chirp chirp;
};

struct schedule schedule_of(const struct problem *problem, int axis);

static inline bool is_convolved(const struct schedule *schedule) {
    return schedule->padded != schedule->length;
}

static inline bool is_binary(int64_t length) {
    return !(length & (length - 1));
}

static inline bool is_large_prime(int radix) {
    return radix > FFT_MIXED_RADIX && !is_binary(radix);
}

static inline struct fft_divisor divisor_of(uint32_t value) {
    return (struct fft_divisor){value, divide_up(1LL << 31, value)};
}
