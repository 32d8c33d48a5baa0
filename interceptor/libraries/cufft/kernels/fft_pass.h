// What cuFFT passes to its kernel. Both the host's C and the kernel's C++ read this.
#pragma once

#include "../../base/data_types.h"

enum {
    FFT_THREADS = 256,
    FFT_TILE = 1024,  // The elements that a block transforms in shared memory.
    FFT_LINE_AXES = 3,
    FFT_MOST_STAGES = 10,
};

// Where the lines of a pass are read from or written to.
struct fft_side {
    void *base;
    int64_t step, line_steps[FFT_LINE_AXES];  // In elements.
    int64_t count;  // The elements that exist. Reading more gives zero, and writing more does nothing.
    int type;
    bool conjugate;  // An inverse transform is the forward one between two conjugations.
    bool chirp;      // Elements are multiplied by exp(-pi i index^2 / chirp_length).
    bool half;       // Reading beyond `count` gives the conjugate of the mirror image.
};

// One step of Stockham's algorithm on many lines. It is a whole transform when `radix` is `length`.
struct fft_pass {
    struct fft_side in, out;
    const void *filter;  // Optional: a factor for each element that is written.
    int64_t line_counts[FFT_LINE_AXES];
    int64_t length, done;  // `done` is the product of the earlier passes' radices.
    int64_t chirp_length;
    int radix, per_block;
    uint8_t stages[FFT_MOST_STAGES];  // The factors of `radix`, and then zeros.
};
