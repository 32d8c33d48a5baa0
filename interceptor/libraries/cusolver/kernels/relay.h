// What the kernels in relay.cpp take, for the host's C and the kernels' C++.
#pragma once

#include <stdint.h>

// A batch of matrices. Steps are in elements.
struct strided {
    void *data;
    int64_t row_step, column_step, member_step;
};

// A mark is the largest exponent, as it is stored, of a matrix or a column. This one is beyond all.
enum { SPOILT = 1 << 12 };

enum scaling { UNSCALED, INTO_RANGE, BACK };

// A copy on its way to rocSOLVER or back, which may be in place.
struct relay {
    struct strided from, to;
    int64_t rows, columns, members;
    int32_t *marks;
    double *squares;  // For the kernel that sums those of each column.
    int32_t *info;    // Optional: the program's, which gets zero or `failed_info`.
    int32_t failed_info;
    int scaling;
    char triangle;  // 'L' or 'U' if the other one is not to be touched.
    bool conjugates;
    bool by_columns;        // Each column has a mark. Then nothing is spoilt, and a NaN spreads as it will.
    bool is_never_squared;  // Then large numbers need hardly fall.
};

// Without `from`, each row stays in its place.
struct pivot_relay {
    const void *from;
    void *to;
    int64_t count, rows;
    int32_t *mark;
    bool from_is_wide, to_is_wide;
};
