// What cuFFT passes to its kernels. Both the host's C and the kernels' C++ read this.
#pragma once

#include "../../base/data_types.h"

enum {
    FFT_THREADS = 256,
    FFT_LINE_AXES = 3,
    FFT_PIECE_AXES = FFT_LINE_AXES + 2,
    FFT_MOST_STAGES = 6,
    // The radices that are done in registers: powers of two in one kernel, and every number in the other.
    FFT_BINARY_RADIX = 16,
    FFT_MIXED_RADIX = 13,
};

// Divides numbers below 2^16 by one multiplication.
struct fft_divisor {
    uint32_t value, inverse;  // The second is 2^31 / value, rounded up.
};

// exp(-2 pi i k / n) is low[k], or if there is a high table the product of an entry of each table.
struct fft_roots {
    const void *low, *high;
    uint32_t low_bits;
};

// Where the lines of a pass are read from or written to.
struct fft_side {
    void *base;
    int64_t step, line_steps[FFT_LINE_AXES];  // In elements.
    const void *factors;  // Optional: multiplies what is written, and its conjugate what is read.
    uint32_t count;       // The elements that exist. Reading more gives zero, and writing more does nothing.
    uint32_t mirror;      // If not zero, reading i beyond `count` gives the conjugate of element mirror - i.
    int type;
    // An inverse transform is the forward one between two conjugations, or with its results reversed.
    bool conjugate;
    bool reversed;  // Result i goes to count - i, unless it is the first.
    bool paired;    // Two real elements stand for one complex number.
};

// How a pass moves a side's elements.
enum fft_access {
    FFT_DIRECT,   // The first or last stage does it. The side is within 4 GiB, and at most reversed.
    FFT_HALVED,   // The side is the spectrum of a real line, and the piece that of the line's pairs.
    FFT_GENERAL,  // With any type and every option.
};

// Shares some items of each of a block's pieces among its threads.
struct fft_walk {
    struct fft_divisor fastest;
    uint32_t total;
    uint32_t across;  // Neighbouring threads have neighbouring pieces, and not neighbouring items.
};

// Splits each run of `radix` times `stride` elements of a piece into `radix` runs, where they lie.
struct fft_stage {
    const void *twiddles;  // radix - 1 for each place in a new run.
    const void *roots;     // Those of `radix`, if it is too large for registers.
    struct fft_walk walk;
    struct fft_divisor done;  // The product of the earlier stages' radices.
    uint32_t radix, butterflies, stride;
    uint32_t reads, writes;  // It has the pass's direct access.
};

// How a block transforms pieces in shared memory, by decimation in frequency. The runs that the first
// stage leaves, and the pieces, start an odd number of elements apart, which spreads them over the banks.
struct fft_tile {
    const uint16_t *places;  // Where each element of the result ends.
    struct fft_divisor run;
    uint32_t run_padding, length, pitch, stage_count;
    struct fft_stage stages[FFT_MOST_STAGES + 1];  // A radix of zero ends them.
};

// One of a block's transforms.
struct fft_piece {
    int64_t in, out;               // The offsets of its first elements,
    uint32_t in_index, out_index;  // and their places in their lines.
    uint32_t turn;  // After the first pass, its element i is multiplied by root number i times this.
};

// The steps say what going along the axis adds to a piece.
struct fft_axis {
    int64_t count;
    struct fft_piece steps;
};

// One step of Stockham's algorithm on many lines. It is a whole transform when a piece is a line.
struct fft_pass {
    struct fft_side in, out;
    struct fft_walk reading, writing;
    struct fft_roots roots;  // Those that join it to the earlier passes, or else those of a halved access.
    struct fft_tile tile;
    struct fft_axis axes[FFT_PIECE_AXES];
    int64_t pieces;
    uint32_t axis_count, per_block;
    uint32_t in_gap, out_gap;  // How far apart a piece's elements are in their line.
    // For direct access, in bytes modulo 2^32: the steps between a piece's inputs and between a line's
    // results, and where the second count from.
    uint32_t in_bytes, out_bytes, out_origin;
    enum fft_access in_access, out_access;
};

// The tables of Bluestein's algorithm. The roots are those of twice the length.
struct fft_chirp {
    void *chirp, *filter;
    struct fft_roots roots;
    uint32_t length, padded;
};
