// How a filter or a pool moves over an image.
#pragma once

#include "tensor.h"

struct window {
    int axes;
    int64_t sizes[SPATIAL_AXES], strides[SPATIAL_AXES], dilations[SPATIAL_AXES];
    int64_t before[SPATIAL_AXES], after[SPATIAL_AXES];  // The padding.
};

enum direction { FORWARD, TO_DATA, TO_FILTER };

// The direction says which tensor is written: y, x or w. There are as many groups as w's channels go into
// x's.
struct convolution {
    enum direction direction;
    struct tensor x, w, y;
    struct window window;  // Its sizes are w's.
    bool flips;            // A true convolution, and not a cross-correlation.
};

// Kernels keep coordinates in 32 bits.
enum { MOST_COORDINATE = 1 << 30 };

// Gives `*y` the sizes that the window leaves of x.
static inline int windowed_shape(const struct window *w, struct tensor x, struct tensor *y) {
    EXPECT(x.rank == 2 + w->axes);
    *y = x;
    for (int a = 0; a < w->axes; a++) {
        EXPECT(w->sizes[a] > 0 && w->strides[a] > 0 && w->dilations[a] > 0);
        EXPECT(w->before[a] >= 0 && w->after[a] >= 0);
        double padded = (double)x.sizes[2 + a] + w->before[a] + w->after[a];
        double reach = (w->sizes[a] - 1.0) * w->dilations[a] + 1;
        EXPECT(reach <= padded);
        if (padded > MOST_COORDINATE || w->strides[a] > MOST_COORDINATE || w->dilations[a] > MOST_COORDINATE)
            return UNSUPPORTED("an image that is longer than 2^30");
        y->sizes[2 + a] = (int64_t)(padded - reach) / w->strides[a] + 1;
    }
    return SUCCESS;
}
