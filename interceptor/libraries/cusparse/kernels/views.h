// Reading and writing indices, and sparse and dense matrices.
#pragma once

#include "../../base/kernels/scalars.h"
#include "arguments.h"

INLINE int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

// A binary search: how many of the first `count` numbers pass a test that no later one passes.
template <class Index, class Test>
INLINE Index count_while(Index count, Test passes) {
    Index low = 0;
    while (low < count) {
        Index middle = (low + count) >> 1;
        if (passes(middle))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

INLINE int64_t get(const indices &array, int64_t i, int64_t batch = 0) {
    if (!array.data)
        return i;
    i += batch * array.batch_step;
    return (array.is_wide ? in_global_memory<int64_t>(array.data)[i] : in_global_memory<i32>(array.data)[i]) -
           array.base;
}

// An array without data is one that the caller does not want.
INLINE void set(const indices &array, int64_t i, int64_t value) {
    if (array.data && array.is_wide)
        in_global_memory<int64_t>(array.data)[i] = value + array.base;
    else if (array.data)
        in_global_memory<i32>(array.data)[i] = value + array.base;
}

INLINE int64_t first_entry(const sparse &a, int64_t row, int64_t batch = 0) {
    if (a.offsets.data)
        return get(a.offsets, row, batch);
    if (a.rows.data)
        return count_while(a.entries, [&](int64_t entry) { return get(a.rows, entry, batch) < row; });
    return lesser(row * a.row_length, a.entries);
}

INLINE int64_t row_of(const sparse &a, int64_t entry, int64_t batch = 0) {
    if (a.rows.data)
        return get(a.rows, entry, batch);
    if (!a.offsets.data)
        return 0;  // Only a vector comes here.
    return count_while(a.m, [&](int64_t row) { return get(a.offsets, row + 1, batch) <= entry; });
}

struct Place {
    int64_t row, column;
    bool is_inside;  // A program may pad its arrays beyond the last row.
};

// Of one of the stored values.
INLINE Place place_of(const sparse &a, int64_t value, int64_t batch = 0) {
    unsigned size = a.block_height * a.block_width, i = 0, j = 0;
    int64_t entry = value;
    if (size > 1) {
        entry = uint64_t(value) / size;
        unsigned within = value - entry * size, line = a.blocks_by_columns ? a.block_height : a.block_width;
        i = a.blocks_by_columns ? within % line : within / line;
        j = a.blocks_by_columns ? within / line : within % line;
    }
    int64_t row = row_of(a, entry, batch), column = get(a.columns, entry, batch);
    return {row * a.block_height + i, column * a.block_width + j,
            uint64_t(row) < uint64_t(a.m) && uint64_t(column) < uint64_t(a.n)};
}

// cuSPARSE has two mixtures of types that BLAS lacks.
template <class T>
INLINE T widened(const void *values, int type, int64_t index) {
    if (__is_same(T, i32) && type == R_8I)
        return convert<T>(in_global_memory<i8>(values)[index]);
    if (__is_same(T, f64) && type == R_32F)
        return convert<T>(in_global_memory<f32>(values)[index]);
    return load<T>(values, type, index);
}

template <class T>
INLINE T get(const sparse &a, int64_t value, int64_t batch = 0) {
    return conjugate_if(a.conjugate, widened<T>(a.values, a.type, value + batch * a.batch_step));
}

template <class T>
INLINE void set(const sparse &a, int64_t value, int64_t batch, T number) {
    store(a.values, a.type, value + batch * a.batch_step, number);
}

INLINE int64_t index_of(const dense &a, int64_t row, int64_t column, int64_t batch) {
    return row * a.row_step + column * a.column_step + batch * a.batch_step;
}

template <class T>
INLINE T get(const dense &a, int64_t row, int64_t column, int64_t batch = 0) {
    return conjugate_if(a.conjugate, widened<T>(a.values, a.type, index_of(a, row, column, batch)));
}

template <class T>
INLINE void set(const dense &a, int64_t row, int64_t column, int64_t batch, T number) {
    store(a.values, a.type, index_of(a, row, column, batch), number);
}

// Also false for a NaN. The quotients keep the squares in range.
template <class T>
INLINE bool is_within(T value, RealOf<T> tolerance) {
    RealOf<T> re = real_part(value), im = imaginary_part(value);
    if (im == 0)
        return __builtin_elementwise_abs(re) <= tolerance;
    re /= tolerance, im /= tolerance;
    return re * re + im * im <= 1;
}

// Defines the kernel redwarp_NAME_T, which calls NAME<T>.
#define DEFINE_KERNEL(name, T, Argument)                                                                     \
    KERNEL redwarp_##name##_##T(const Argument argument) {                                                   \
        name<T>(argument);                                                                                   \
    }
