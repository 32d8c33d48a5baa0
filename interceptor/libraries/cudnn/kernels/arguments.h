// What cuDNN passes to its kernels. Both the host's C and the kernels' C++ read this.
#pragma once

#include "../../base/data_types.h"

enum { MOST_AXES = 8, MOST_INPUTS = 7, SPATIAL_AXES = 3, THREADS_IN_BLOCK = 256 };

// Divides numbers below 2^31 by a multiplication.
struct divider {
    uint32_t value, multiplier, shift;
};

// An input's elements are multiplied by `factor`, which is also the value of an input that has no data.
// An output becomes `factor` times the result, plus `beta` times what it held.
struct operand {
    void *data;
    double factor, beta;
    int type;
};

// Of the inputs x, b and t, and the parameters p, q and r. Those below 1000 are cudnnPointwiseMode_t's.
enum function {
    ADD = 0,
    MULTIPLY = 1,
    MINIMUM = 2,
    MAXIMUM = 3,
    SQUARE_ROOT = 4,
    ADD_SQUARE = 5,
    DIVIDE = 6,
    REMAINDER = 7,
    POWER = 8,
    SUBTRACT = 9,
    ABSOLUTE = 10,
    CEILING = 11,
    COSINE = 12,
    EXPONENTIAL = 13,
    FLOOR = 14,
    LOGARITHM = 15,
    NEGATE = 16,
    INVERSE_ROOT = 17,  // Of x + b.
    SINE = 18,
    TANGENT = 19,
    ERROR_FUNCTION = 20,
    IDENTITY = 21,
    RECIPROCAL = 22,
    ANGLE = 23,     // atan2(x, b)
    RECTIFY = 100,  // Clips at p and q, and has the slope r below p.
    TANH = 101,
    SIGMOID = 102,
    ELU = 103,
    GELU_EXACT = 104,
    SOFTPLUS = 105,
    SWISH = 106,
    GELU_BY_TANH = 107,
    // These multiply b by the function's slope at x.
    RECTIFY_GRADIENT = 200,
    TANH_GRADIENT = 201,
    SIGMOID_GRADIENT = 202,
    ELU_GRADIENT = 203,
    GELU_EXACT_GRADIENT = 204,
    SOFTPLUS_GRADIENT = 205,
    SWISH_GRADIENT = 206,
    GELU_BY_TANH_GRADIENT = 207,
    EQUAL = 300,
    UNEQUAL = 301,
    GREATER = 302,
    AT_LEAST = 303,
    LESS = 304,
    AT_MOST = 305,
    BOTH = 400,
    EITHER = 401,
    NOT = 402,
    POSITION = 501,  // p times the offset that x's steps give, plus q.
    SELECT = 601,
    // Likewise, where x is the function's result.
    TANH_GRADIENT_BY_RESULT = 1000,
    SIGMOID_GRADIENT_BY_RESULT,
    ELU_GRADIENT_BY_RESULT,
    INTERPOLATE,  // From x to b, by t.
    SOFTMAX,      // b is the largest x, and t the sum.
    LOG_SOFTMAX,
    SOFTMAX_GRADIENT,  // x is the result, b its gradient, and t a sum of those.
    LOG_SOFTMAX_GRADIENT,
    DAMP,  // x (p + q b)^r
    // The inputs are x, mean, inverse deviation, scale, bias and addend. A p of 1 rectifies.
    NORMALISE,
    // The inputs are x, mean, inverse deviation, scale, dy and the two sums. A p of 1 scales those too.
    NORMALISE_GRADIENT,
};

struct axis {
    struct divider size;
    int64_t steps[1 + MOST_INPUTS];
};

// Visits every element of some tensors. The output comes first, and so does the fastest axis.
struct walk {
    struct operand operands[1 + MOST_INPUTS];
    struct axis axes[MOST_AXES];
    int kept_axes, all_axes;  // Those that a reduction removes come last.
    uint32_t kept, reduced;   // How many elements each kind spans.
    bool drops_nan;
};

struct mapping {
    struct walk walk;
    double parameters[3];
    int function;
};

enum term { AS_IT_IS, MAGNITUDE, SQUARE, EXPONENTIATED, ONE_FOR_ZERO };

// Combines a term of (x - centre) times three weights. The grid's y shares each result among slices.
struct folding {
    struct walk walk;
    uint32_t *positions;  // Optional: where each extreme lies.
    int64_t slice_step;
    int term, combination;  // The second is ADD, MULTIPLY, MINIMUM or MAXIMUM.
    uint32_t lanes;         // The threads for each result, a power of two.
    bool results_first;     // Neighbouring threads have neighbouring results.
    bool takes_root;
};

enum { DIGITS = 1 + SPATIAL_AXES };

// One digit of a row's number or of a depth's. `other_step` is the result's for a row, and b's for a depth.
struct digit {
    struct divider size;
    int64_t a_step, other_step;
    int32_t move;  // How far it takes its coordinate.
    int32_t slot;  // A row's coordinate. A depth digit's is its own place.
};

// A product whose first factor is gathered from an image, and is zero where a coordinate lies outside it.
// Depths are read in runs along their first digit, whose size counts those runs.
struct contraction {
    const void *a, *b;
    struct operand result;
    struct digit rows[DIGITS], depths[DIGITS];
    struct divider row_tiles, column_tiles;  // The digits of a block's number, below its group.
    int32_t starts[DIGITS];
    uint32_t extents[DIGITS];
    int64_t b_column_step, result_column_step, result_slice_step;
    int64_t a_group_step, b_group_step, result_group_step;
    uint32_t m, n, groups, first_depths, runs, runs_in_slice;
    bool reads_along_rows, writes_along_rows, groups_first;
    bool stores_plainly;  // The result has the factors' type, and no beta.
};

// Copies a tensor so that one axis lies in memory with no gaps, as lines that end in zeros.
struct line_packing {
    const void *from;
    void *to;
    struct digit others[DIGITS];  // Of a line's number, with the steps of the source and of the copy.
    int64_t step;
    uint32_t lines, size;
};

enum pooling_mode {
    LARGEST_OR_NOTHING,
    LARGEST_OR_ZERO,
    MEAN_WITH_PADDING,
    MEAN_WITHOUT_PADDING,
    DOUBLING,  // Output i is the mean of the one or two inputs that are nearest to i / 2.
};

// A batch of images with channels and three more axes.
struct image {
    struct operand operand;
    int64_t steps[2 + SPATIAL_AXES];
    struct divider sizes[2 + SPATIAL_AXES];
};

// For a gradient, `pooled` is dy and `written` is dx. Otherwise both are y, which may be left out.
struct pooling {
    struct image x, pooled, written;
    struct image indices;  // Optional: the place of each largest element in its window, by rows.
    int window[SPATIAL_AXES], strides[SPATIAL_AXES], padding[SPATIAL_AXES];
    uint32_t count;
    int mode;
    bool drops_nan;
};

// Reads x at the places of a grid. For the gradients, y is dy, and dx holds zeros of the arithmetic type.
struct sampling {
    struct image x, y, dx;
    struct operand grid, grid_gradient;
    uint32_t count;
};

struct dropout_state {
    uint64_t seed, drawn;
};

struct mask {
    struct dropout_state *state;
    int8_t *keeps;
    int64_t count;
    double probability;
};

// Carries integers to the device inside a launch, so that a graph holds their values.
struct integers {
    int32_t *to;
    int32_t count, values[THREADS_IN_BLOCK];
};

enum cell_mode { RELU_CELL, TANH_CELL, LSTM_CELL, GRU_CELL };

// One step of a recurrent layer in one direction. A sequence that has ended keeps its state.
struct cell {
    // In the arithmetic type. The gates hold the input's product at first, and a GRU's cell its new gate's.
    void *gates, *recurrent_product, *cell_before, *cell_after, *cell_gradient;
    // In the network's type.
    void *input_bias, *recurrent_bias, *before, *after, *unprojected;
    void *gradient_before, *gradient_after, *unprojected_gradient, *input_gradients, *recurrent_gradients;
    const int32_t *lengths;
    int mode, type, step, batch, hidden, projected, gate_count;
};

// Copies between sequences in any layout and a dense array by time, batch and feature, with zeros for
// padding.
struct sequences {
    void *outer, *dense;
    const int32_t *lengths, *first_rows;  // The second is of each time, and only for packed sequences.
    int64_t time_step, batch_step, pitch;
    double fill;
    int type, times, batch, width;
    bool outwards, fills;
};

// The connectionist temporal classification of each sequence, by one block.
struct alignment {
    const float *logarithms;  // By time, batch and letter.
    const int32_t *labels, *label_lengths, *input_lengths;
    float *costs, *gradients, *paths;
    int64_t gradient_steps[3];
    int times, batch, letters, longest_label;
    bool clears_impossible;
};
