// Triangular solves and incomplete factorisations, level by level, and tridiagonal solves.
// No block waits for another: a launch takes one level, or several with one block for each set of columns.
#include "teams.h"

template <class Visit>
INLINE void for_each_row(const levels &l, const Team &team, int64_t columns, Visit visit) {
    for (int64_t level = l.first; level < l.end; level++) {
        int64_t first = get(l.starts, level);
        team.for_each_cell(get(l.starts, level + 1) - first, columns,
                           [&](int64_t i, int64_t column, bool exists) {
                               visit(exists ? get(l.order, first + i) : 0, column, exists);
                           });
        __syncthreads();
    }
}

INLINE void report_zero_pivot(const levels &l, int64_t row) {
    if (l.zero_pivot)
        asm volatile("red.global.min.u64 [%0], %1;" ::"l"(l.zero_pivot), "l"(row) : "memory");
}

// All operands of a solve have the type T.
template <class T>
INLINE T &element(const void *values, int64_t index) {
    return in_global_memory<T>(values)[index];
}

template <class T>
INLINE T &element(const dense &a, int64_t row, int64_t column) {
    return element<T>(a.values, index_of(a, row, column, 0));
}

template <class T>
INLINE void sparse_substitute(const substitution &s) {
    Team team(s.tiling);
    T alpha = value_of<T>(s.alpha);
    for_each_row(s.levels, team, s.x.n, [&](int64_t row, int64_t column, bool exists) {
        T sum = {};
        int64_t end = exists ? get(s.a.offsets, row + 1) : 0;
        for (int64_t entry = get(s.a.offsets, row) + team.slice; entry < end; entry += team.slices)
            sum = multiply_add(conjugate_if(s.a.conjugate, element<T>(s.a.values, entry)),
                               element<T>(s.x, get(s.a.columns, entry), column), sum);
        sum = team.sum_of_slices(sum);
        if (!exists || team.slice)
            return;
        T value = scaled(alpha, conjugate_if(s.b.conjugate, element<T>(s.b, row, column))) - sum;
        if (s.diagonal) {
            T pivot = conjugate_if(s.a.conjugate, element<T>(s.diagonal, row));
            if (pivot == T{})
                report_zero_pivot(s.levels, row);
            value = value / pivot;
        }
        element<T>(s.x, row, column) = value;
    });
}

// Entries of one row, whose columns are in order.
struct Span {
    int64_t first, end;
};

// Visits each pair of entries that have the same column. A long row is only searched, never walked.
template <class Visit>
INLINE void for_each_match(const indices &columns, Span one, Span other, Visit visit) {
    bool walks_one = one.end - one.first <= other.end - other.first;
    Span walked = walks_one ? one : other, searched = walks_one ? other : one;
    for (int64_t entry = walked.first; entry < walked.end; entry++) {
        int64_t column = get(columns, entry), from = searched.first;
        searched.first +=
            count_while(searched.end - from, [&](int64_t i) { return get(columns, from + i) < column; });
        if (searched.first < searched.end && get(columns, searched.first) == column)
            visit(walks_one ? entry : searched.first, walks_one ? searched.first : entry);
    }
}

// Both return whether the row has a pivot.
template <class T>
INLINE bool factor_lu(const factorisation &f, int64_t row) {
    T *values = in_global_memory<T>(f.a.values);
    int64_t end = get(f.a.offsets, row + 1), own = get(f.diagonal, row);
    for (int64_t entry = get(f.a.offsets, row); entry < end && get(f.a.columns, entry) < row; entry++) {
        int64_t above = get(f.a.columns, entry), pivot = get(f.diagonal, above);
        T factor = values[entry] = values[entry] / (pivot < 0 ? T{} : values[pivot]);
        for_each_match(
            f.a.columns, {entry + 1, end}, {pivot + 1, pivot < 0 ? 0 : get(f.a.offsets, above + 1)},
            [&](int64_t ours, int64_t theirs) { values[ours] = values[ours] - factor * values[theirs]; });
    }
    if (own >= 0 && f.boosts && is_within(values[own], value_of<f64>(f.tolerance)))
        values[own] = value_of<T>(f.boost);
    return own >= 0 && values[own] != T{};
}

template <class T>
INLINE bool factor_cholesky(const factorisation &f, int64_t row) {
    T *values = in_global_memory<T>(f.a.values);
    int64_t first = get(f.a.offsets, row), end = get(f.a.offsets, row + 1);
    for (int64_t entry = first; entry < end && get(f.a.columns, entry) <= row; entry++) {
        int64_t above = get(f.a.columns, entry), pivot = get(f.diagonal, above);
        T value = values[entry];
        for_each_match(f.a.columns, {first, entry}, {get(f.a.offsets, above), pivot},
                       [&](int64_t ours, int64_t theirs) {
                           value = value - values[ours] * conjugate_if(true, values[theirs]);
                       });
        if (above == row) {
            values[entry] = convert<T>(__builtin_elementwise_sqrt(real_part(value)));
            return real_part(value) > 0;
        }
        values[entry] = value / (pivot < 0 ? T{} : values[pivot]);
    }
    return false;
}

template <class T>
INLINE void sparse_factor(const factorisation &f) {
    for_each_row(f.levels, Team(f.tiling), 1, [&](int64_t row, int64_t, bool exists) {
        if (exists && !(f.is_cholesky ? factor_cholesky<T>(f, row) : factor_lu<T>(f, row)))
            report_zero_pivot(f.levels, row);
    });
}

template <class T>
struct Equation {
    T first, second, third, right;

    INLINE RealOf<T> size() const {
        return __builtin_elementwise_abs(real_part(first)) + __builtin_elementwise_abs(imaginary_part(first));
    }
};

// Gaussian elimination with partial pivoting, by one thread for each system.
template <class T>
INLINE void sparse_tridiagonal(const tridiagonal &t) {
    int64_t m = t.x.m;
    FOR_EACH_INDEX(system, x, t.x.n) {
        auto at = [&](const void *diagonal, int64_t row) {
            return element<T>(diagonal, row * t.row_step + system * t.system_step);
        };
        auto factor = [&](int64_t row, int which) -> T & {
            return element<T>(t.factors, (2 * row + which) * t.x.n + system);
        };
        Equation<T> left = {at(t.middle, 0), m > 1 ? at(t.upper, 0) : T{}, {}, element<T>(t.x, 0, system)};
        for (int64_t row = 1; row < m; row++) {
            Equation<T> pivot = left,
                        other = {at(t.lower, row), at(t.middle, row), row + 1 < m ? at(t.upper, row) : T{},
                                 element<T>(t.x, row, system)};
            if (other.size() > pivot.size())
                pivot = other, other = left;
            T second = factor(row - 1, 0) = pivot.second / pivot.first;
            T third = factor(row - 1, 1) = pivot.third / pivot.first;
            T right = element<T>(t.x, row - 1, system) = pivot.right / pivot.first;
            left = {other.second - other.first * second,
                    other.third - other.first * third,
                    {},
                    other.right - other.first * right};
        }
        T next = element<T>(t.x, m - 1, system) = left.right / left.first, after = {};
        for (int64_t row = m - 2; row >= 0; row--) {
            T value = element<T>(t.x, row, system) - factor(row, 0) * next - factor(row, 1) * after;
            after = next, next = element<T>(t.x, row, system) = value;
        }
    }
}

#define DEFINE(T)                                                                                            \
    DEFINE_KERNEL(sparse_substitute, T, substitution)                                                        \
    DEFINE_KERNEL(sparse_factor, T, factorisation)                                                           \
    DEFINE_KERNEL(sparse_tridiagonal, T, tridiagonal)
FOR_EACH_TYPE(DEFINE)
