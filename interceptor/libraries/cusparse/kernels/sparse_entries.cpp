// Work on the values of single entries: updates, selections and sums of terms.
#include "views.h"

template <class T>
INLINE void sparse_update(const update &u) {
    T factor = value_of<T>(u.factor), sine = value_of<T>(u.sine);
    FOR_EACH_INDEX(i, x, u.x.entries * u.x.block_height * u.x.block_width) {
        Place place = place_of(u.x, i);
        if (!place.is_inside)
            continue;
        T x = get<T>(u.x, i), result = x;
        if (u.kind != ASSIGN) {
            T y = get<T>(u.y, place.row, place.column);
            result = u.kind == ROTATE ? scaled(factor, y) - scaled(sine, x) : y + scaled(factor, x);
            if (u.kind == ROTATE)
                set(u.x, i, 0, scaled(factor, x) + scaled(sine, y));
        }
        set(u.y, place.row, place.column, 0, result);
    }
}

// Neighbouring threads take neighbouring rows, which suits the usual order of a dense matrix.
template <class T>
INLINE void sparse_select(const selection &s) {
    bool is_dense = s.dense.n;
    FOR_EACH_INDEX(part, y, s.segments_per_row)
        FOR_EACH_INDEX(row, x, s.m) {
            int64_t segment = row * s.segments_per_row + part, next = s.writes ? get(s.counts, segment) : 0;
            int64_t first = is_dense ? part * s.segment_length : first_entry(s.a, row);
            int64_t end = is_dense ? lesser(first + s.segment_length, s.dense.n) : first_entry(s.a, row + 1);
            for (int64_t i = first; i < end; i++) {
                T value = is_dense ? get<T>(s.dense, row, i) : get<T>(s.a, i);
                if (is_within(value, s.tolerance))
                    continue;
                if (s.writes && next < s.result.entries) {
                    set(s.result.rows, next, row);
                    set(s.result.columns, next, get(s.a.columns, i));
                    set(s.result, next, 0, value);
                }
                next++;
            }
            if (!s.writes)
                set(s.counts, segment, next);
        }
}

// The thread of the first record of each key sums them all.
template <class T>
INLINE void sparse_sum(const summation &s) {
    const record *records = in_global_memory<record>(s.records);
    T alpha = value_of<T>(s.alpha), beta = value_of<T>(s.beta);
    FOR_EACH_INDEX(first, x, s.count) {
        int64_t entry = get(s.positions, first);
        if (entry == get(s.positions, first + 1))
            continue;
        T sum = {}, old = {};
        for (int64_t i = first; i < s.count && records[i].key == records[first].key; i++) {
            int64_t source = records[i].source;
            if (source < 0)
                old = old + get<T>(s.addend, s.addend.entries + source);
            else if (s.is_product)
                sum = multiply_add(get<T>(s.a, source >> FACTOR_BITS), get<T>(s.b, uint32_t(source)), sum);
            else if (source < s.a.entries)
                sum = sum + scaled(alpha, get<T>(s.a, source));
            else
                sum = sum + scaled(beta, get<T>(s.b, source - s.a.entries));
        }
        if (s.is_product)
            sum = scaled(alpha, sum);
        // An empty C is zero, whatever the memory that it was given for the result holds.
        if (s.is_product && beta != T{} && (s.addend.entries || get(s.c.offsets, s.c.m)))
            sum = sum + scaled(beta, s.addend.entries ? old : get<T>(s.c, entry));
        set(s.c, entry, 0, sum);
    }
}

#define DEFINE(T)                                                                                            \
    DEFINE_KERNEL(sparse_update, T, update)                                                                  \
    DEFINE_KERNEL(sparse_select, T, selection)                                                               \
    DEFINE_KERNEL(sparse_sum, T, summation)
FOR_EACH_TYPE(DEFINE)
