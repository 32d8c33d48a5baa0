// Entrywise products of matrices, and small triangular solves.
#include "matrix.h"

// Takes a(i, j) b(i, j) for the product, or a(i, j) alone without a b.
template <class T, bool structured>
INLINE void multiply_entries(const product &p) {
    bool reads = reads_operands<T>(p);
    FOR_EACH_INDEX(batch, z, p.batches)
        FOR_EACH_INDEX(column, y, p.n)
            FOR_EACH_INDEX(row, x, p.m) {
                T value = reads ? View<T, structured>(p.a, batch).get(row, column) : T{};
                if (reads && p.b.base)
                    value = value * View<T, false>(p.b, batch).get(row, column);
                finish<T, structured>(p, batch, row, column, value);
            }
}

// Each thread substitutes through one column.
template <class T>
INLINE void solve(const solution &s) {
    T alpha = value_of<T>(s.alpha);
    bool forward = s.a.above == 0;
    FOR_EACH_INDEX(batch, y, s.batches)
        FOR_EACH_INDEX(column, x, s.n) {
            View<T, false> b(s.b, batch);
            for (int step = 0; step < s.m; step++) {
                int row = forward ? step : s.m - 1 - step;
                T value = {};
                if (alpha != T{}) {
                    View<T, true> a(s.a, batch);
                    value = scaled(alpha, b.get(row, column));
                    for (int known = forward ? 0 : row + 1, left = step; left; known++, left--)
                        value = value - a.get(row, known) * b.get(known, column);
                    if (!s.a.unit_diagonal)
                        value = value / a.get(row, row);
                }
                b.set(row, column, value);
            }
        }
}

#define DEFINE(T)                                                                                            \
    KERNEL redwarp_entrywise_##T(const product p) {                                                          \
        multiply_entries<T, false>(p);                                                                       \
    }                                                                                                        \
    KERNEL redwarp_structured_entrywise_##T(const product p) {                                               \
        multiply_entries<T, true>(p);                                                                        \
    }                                                                                                        \
    KERNEL redwarp_solve_##T(const solution s) {                                                             \
        solve<T>(s);                                                                                         \
    }
FOR_EACH_TYPE(DEFINE)
