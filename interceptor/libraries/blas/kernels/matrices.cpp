// Matrix operations that memory bounds: products with a vector, entrywise products and small solves.
#include "matrix.h"

// b has one column, of ones if it is not given.
// A block has 32 rows with 8 threads each, or 8 rows with 32 if rows are contiguous.
template <class T, bool structured>
INLINE void multiply_vector(const product &p) {
    SHARED_ARRAY(T, partials, BLOCK_THREADS);
    bool along_rows = p.a.column_step == 1;
    int rows = along_rows ? THREADS(y) : THREADS(x), slices = along_rows ? THREADS(x) : THREADS(y);
    int own_row = along_rows ? THREAD(y) : THREAD(x), slice = along_rows ? THREAD(x) : THREAD(y);
    int64_t row = int64_t(BLOCK(x)) * rows + own_row;
    int64_t first = 0, end = row < p.m && reads_operands<T>(p) ? p.k : 0;
    if (structured) {
        int64_t diagonal = row + p.a.first_row - p.a.first_column, reach = p.a.below | p.a.above;
        first = __builtin_elementwise_max(first, diagonal - (p.a.symmetry ? reach : p.a.below));
        end = __builtin_elementwise_min(end, diagonal + (p.a.symmetry ? reach : p.a.above) + 1);
    }
    for (int64_t batch = BLOCK(y); batch < p.batches; batch += BLOCKS(y)) {
        T sum = {};
        for (int64_t j = first + slice; j < end; j += slices)
            sum = multiply_add(View<T, structured>(p.a, batch).get(row, j),
                               p.b.base ? View<T, false>(p.b, batch).get(j, 0) : T{1}, sum);
        partials[slice * rows + own_row] = sum;
        __syncthreads();
        if (slice == 0 && row < p.m) {
            for (int other = 1; other < slices; other++)
                sum = sum + partials[other * rows + own_row];
            finish<T, false>(p, batch, row, 0, sum);
        }
        __syncthreads();
    }
}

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
    KERNEL redwarp_gemv_##T(const product p) {                                                               \
        multiply_vector<T, false>(p);                                                                        \
    }                                                                                                        \
    KERNEL redwarp_structured_gemv_##T(const product p) {                                                    \
        multiply_vector<T, true>(p);                                                                         \
    }                                                                                                        \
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
