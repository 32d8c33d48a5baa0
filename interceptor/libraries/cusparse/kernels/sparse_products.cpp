// Products of a sparse and a dense matrix, and sampled products of two dense ones.
#include "teams.h"

// A beta of zero means that the old value is not read.
template <class T, class Old>
INLINE T blended(const product &p, T sum, Old old) {
    T beta = value_of<T>(p.beta), value = scaled(value_of<T>(p.alpha), sum);
    return beta == T{} ? value : value + scaled(beta, old());
}

// A team sums each row of a.
template <class T>
INLINE void sparse_product(const product &p) {
    const sparse &a = p.a;
    Team team(p.tiling);
    team.for_each_cell(p.tiling, [&](int64_t batch, int64_t row, int64_t column, bool exists) {
        T sum = {};
        if (exists) {
            int64_t block_row = a.block_height > 1 ? uint64_t(row) / unsigned(a.block_height) : row;
            int within = (row - block_row * a.block_height) * (a.blocks_by_columns ? 1 : a.block_width);
            int step = a.blocks_by_columns ? a.block_height : 1, size = a.block_height * a.block_width;
            int64_t end = first_entry(a, block_row + 1, batch);
            for (int64_t entry = first_entry(a, block_row, batch) + team.slice; entry < end;
                 entry += team.slices) {
                int64_t inner = get(a.columns, entry, batch) * a.block_width, value = entry * size + within;
                for (int j = 0; j < a.block_width; j++, inner++, value += step)
                    sum = multiply_add(get<T>(a, value, batch),
                                       p.b.values ? get<T>(p.b, inner, column, batch) : T{1}, sum);
            }
        }
        sum = team.sum_of_slices(sum);
        if (exists && !team.slice)
            set(p.c, row, column, batch, blended(p, sum, [&] { return get<T>(p.c, row, column, batch); }));
    });
}

template <class T>
INLINE void add_atomically(T *sum, T term) {
    if constexpr (is_complex<T>)
        add_atomically(&sum->re, term.re), add_atomically(&sum->im, term.im);
    else if constexpr (__is_same(T, f32))
        asm volatile("red.global.add.f32 [%0], %1;" ::"l"(sum), "f"(term) : "memory");
    else if constexpr (__is_same(T, f64))
        asm volatile("red.global.add.f64 [%0], %1;" ::"l"(sum), "d"(term) : "memory");
    else
        asm volatile("red.global.add.s32 [%0], %1;" ::"l"(sum), "r"(term) : "memory");
}

// Adds alpha transpose(a) b to c, whose type is T. A team takes each value of a.
template <class T>
INLINE void sparse_transposed_product(const product &p) {
    Team(p.tiling).for_each_cell(p.tiling, [&](int64_t batch, int64_t value, int64_t column, bool exists) {
        if (!exists)
            return;
        Place place = place_of(p.a, value, batch);
        T factor = scaled(value_of<T>(p.alpha), get<T>(p.a, value, batch));
        for (; place.is_inside && column < p.c.n; column += p.tiling.columns)
            add_atomically((T *)p.c.values + index_of(p.c, place.column, column, batch),
                           factor * get<T>(p.b, place.row, column, batch));
    });
}

template <class T>
INLINE void sparse_sampled_product(const product &p) {
    Team team(p.tiling);
    team.for_each_cell(p.tiling, [&](int64_t batch, int64_t value, int64_t, bool exists) {
        Place place = exists ? place_of(p.a, value, batch) : Place{};
        T sum = {};
        for (int64_t k = team.slice; place.is_inside && k < p.b.n; k += team.slices)
            sum = multiply_add(get<T>(p.b, place.row, k, batch), get<T>(p.c, k, place.column, batch), sum);
        sum = team.sum_of_slices(sum);
        if (place.is_inside && !team.slice)
            set(p.a, value, batch, blended(p, sum, [&] { return get<T>(p.a, value, batch); }));
    });
}

template <class T>
INLINE void sparse_scale(const scaling &s) {
    T beta = value_of<T>(s.beta);
    Team(s.tiling).for_each_cell(s.tiling, [&](int64_t batch, int64_t row, int64_t column, bool exists) {
        if (!exists)
            return;
        T value = beta == T{} ? T{} : scaled(beta, get<T>(s.c, row, column, batch));
        set(s.c, row, column, batch, s.addend.values ? value + get<T>(s.addend, row, column, batch) : value);
    });
}

#define DEFINE(T)                                                                                            \
    DEFINE_KERNEL(sparse_product, T, product)                                                                \
    DEFINE_KERNEL(sparse_transposed_product, T, product)                                                     \
    DEFINE_KERNEL(sparse_sampled_product, T, product)                                                        \
    DEFINE_KERNEL(sparse_scale, T, scaling)
FOR_EACH_TYPE(DEFINE)
DEFINE(i32)
