// Reading and writing the elements of a `struct matrix`.
#pragma once

#include "../../base/kernels/scalars.h"
#include "arguments.h"

// One matrix of a batch. Without `structured`, every element must be stored, and not packed.
template <class T, bool structured>
struct View {
    matrix of;

    INLINE View(const matrix &batch, int64_t member) : of(batch) {
        if (of.is_pointer_array)
            of.base = in_global_memory<void *>(of.base)[member];
        of.offset += member * of.batch_step;
    }

    INLINE T get(int64_t row, int64_t column) const {
        row += of.first_row, column += of.first_column;
        if constexpr (!structured)
            return conjugate_if(of.conjugate, load<T>(of.base, of.type, index_of(row, column)));
        bool mirrored = of.symmetry && !is_in_band(row, column);
        int64_t i = mirrored ? column : row, j = mirrored ? row : column;
        if (!is_in_band(i, j))
            return {};
        if (i == j && of.unit_diagonal)
            return T{1};
        T value = load<T>(of.base, of.type, index_of(i, j));
        if (i == j && of.symmetry == HERMITIAN)
            return T{real_part(value)};
        return conjugate_if(of.conjugate != (mirrored && of.symmetry == HERMITIAN), value);
    }

    template <class Stored>
    INLINE Stored *address_of(int64_t row, int64_t column) const {
        return in_global_memory<Stored>(of.base) + index_of(row + of.first_row, column + of.first_column);
    }

    INLINE bool stores(int64_t row, int64_t column) const {
        return !structured || is_in_band(row + of.first_row, column + of.first_column);
    }

    INLINE void set(int64_t row, int64_t column, T value) const {
        row += of.first_row, column += of.first_column;
        if (structured && row == column && of.symmetry == HERMITIAN)
            value = T{real_part(value)};
        store(of.base, of.type, index_of(row, column), value);
    }

    INLINE bool is_in_band(int64_t i, int64_t j) const {
        return i - j <= of.below && j - i <= of.above;
    }

    INLINE int64_t index_of(int64_t i, int64_t j) const {
        if (!structured || !of.packing)
            return of.offset + i * of.row_step + j * of.column_step;
        uint64_t low = i < j ? i : j, high = i < j ? j : i;
        return of.packing == PACKED_UPPER ? low + high * (high + 1) / 2
                                          : high + low * (2 * of.order - low - 1) / 2;
    }
};

template <class T>
INLINE bool reads_operands(const product &p) {
    return p.zero_multiplies || p.alpha.per_row || value_of<T>(p.alpha) != T{};
}

// cuBLASLt approximates GELU as x times the logistic function of a cubic.
constexpr f32 GELU_LINEAR = 2 * 0.7978845608f, GELU_CUBIC = GELU_LINEAR * 0.044715f;

INLINE f32 gelu_gate(f32 x) {
    constexpr f32 log2_of_e = 1.4426950409f;
    return 1 / (1 + __nvvm_ex2_approx_f(-log2_of_e * (GELU_LINEAR + GELU_CUBIC * x * x) * x));
}

INLINE f32 gelu_slope(f32 x) {
    f32 gate = gelu_gate(x);
    return gate + x * gate * (1 - gate) * (GELU_LINEAR + 3 * GELU_CUBIC * x * x);
}

template <class T>
INLINE T activated(int activation, T value) {
    if constexpr (__is_same(T, f32))
        if (activation == GELU)
            return value * gelu_gate(value);
    if constexpr (!is_complex<T>)
        if (activation == RELU && value < 0)
            return 0;
    return value;
}

// Does what is left of a product, once an element of a b is known.
template <class T, bool structured>
INLINE void finish(const product &p, int64_t batch, int64_t row, int64_t column, T sum) {
    View<T, structured> d(p.d, batch);
    if (!d.stores(row, column))
        return;
    T value = scaled(value_of<T>(p.alpha, row), sum), beta = value_of<T>(p.beta, row);
    if (beta != T{})
        value = value + scaled(beta, View<T, structured>(p.c, batch).get(row, column));
    if constexpr (!structured) {
        if (p.bias.base)
            value = value + View<T, false>(p.bias, batch).get(row, column);
        if constexpr (__is_same(T, f32)) {
            if (p.activation == GELU && p.before_activation.base)
                View<T, false>(p.before_activation, batch).set(row, column, value);
            else if (p.activation == GELU_GRADIENT)
                value *= gelu_slope(View<T, false>(p.before_activation, batch).get(row, column));
        }
        value = activated(p.activation, value);
    }
    d.set(row, column, value);
}
