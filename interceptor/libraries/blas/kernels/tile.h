// The square part of a product that one block computes.
#pragma once

#include "loaders.h"

INLINE int64_t member_of_batch() {
    return int64_t(BLOCK(z)) * BLOCKS(y) + BLOCK(y);
}

template <class Sums, class Operand>
struct Tile {
    static constexpr bool structured = __is_same(Operand, StructuredLoader<Sums>);
    using T = Sums::T;
    using Stored = Sums::Stored;
    static constexpr unsigned side = Sums::side, RUN = 4;
    const product &p;
    unsigned row_tiles = (p.m + side - 1) / side;
    int64_t first_row = int64_t(BLOCK(x) % row_tiles) * side,
            first_column = int64_t(BLOCK(x) / row_tiles) * side;
    int rows = at_most(p.m - first_row, side), columns = at_most(p.n - first_column, side);
    bool scales_by_floats = __is_same(T, i32) && p.alpha.type != R_32I;
    int64_t batch = member_of_batch();
    T alpha, beta;

    // With nothing to multiply it still takes one step, of zeros.
    INLINE void add_products(Sums &sums, char *shared) const {
        int64_t k = scales_by_floats || reads_operands<T>(p) ? p.k : 0;
        matrix a_rows = p.a, b_rows = transposed(p.b);
        a_rows.is_pointer_array &= k > 0, b_rows.is_pointer_array &= k > 0;
        Operand a(a_rows, batch, first_row, rows), b(b_rows, batch, first_column, columns);
        uint32_t whole_steps = 0;
        if constexpr (!structured)
            whole_steps = __builtin_elementwise_min(a.whole_steps(k), b.whole_steps(k));
        auto fetch = [&](uint32_t step) ALWAYS_INLINE {
            if constexpr (!structured)
                if (step < whole_steps)
                    return a.fetch_whole(), b.fetch_whole();
            int64_t done = int64_t(step) * Sums::depth;
            int depth = at_most(k - done, Sums::depth);
            a.fetch(done, depth), b.fetch(done, depth);
        };
        auto put = [&](char *a_tile, char *b_tile) ALWAYS_INLINE { a.put(a_tile), b.put(b_tile); };
        accumulate(sums, shared, uint64_t(k + Sums::depth - 1) / Sums::depth, fetch, put);
    }

    INLINE void multiply(char *shared) {
        Sums sums;
        add_products(sums, shared);
        alpha = value_of<T>(p.alpha), beta = value_of<T>(p.beta);
        bool by_runs = has_whole_runs();
        for_each_slab(sums, shared, columns, [&](int first, const T *slab) ALWAYS_INLINE {
            if (by_runs && sizeof(Stored) > 1 && p.d.type == p.a.type)
                finish_runs<Stored>(first, slab);
            else if (by_runs && sizeof(Stored) < sizeof(T) && (p.d.type == R_32F || p.d.type == R_32I))
                finish_runs<T>(first, slab);
            else
                finish_elements(first, slab);
        });
    }

    INLINE bool has_whole_runs() const {
        auto lies_like_d = [&](const matrix &other) { return other.row_step == 1 && other.type == p.d.type; };
        return !structured && !is_complex<T> && !scales_by_floats && rows % RUN == 0 && lies_like_d(p.d) &&
               !p.alpha.per_row && !p.beta.per_row && !p.before_activation.base &&
               (beta == T{} || lies_like_d(p.c)) && (!p.bias.base || lies_like_d(p.bias));
    }

    // What `finish` does, for the usual product.
    template <class Result>
    INLINE void finish_runs(int first, const T *slab) const {
        if constexpr (!structured && !is_complex<T> && sizeof(Result) > 1) {
            using Results = Run<Result, RUN>;
            constexpr unsigned runs = side / RUN, columns_at_once = Sums::threads / runs;
            unsigned row = unsigned(THREAD(x)) % runs * RUN, column = unsigned(THREAD(x)) / runs;
            auto start_of = [&](const matrix &of) {
                return View<T, false>(of, batch).template address_of<Result>(first_row + row,
                                                                             first_column + first + column);
            };
            Result *d = start_of(p.d), *c = beta ? start_of(p.c) : nullptr;
            Result *bias = p.bias.base ? start_of(p.bias) : nullptr;
            for (int end = int(row) < rows ? at_most(columns - first, SLAB) : 0; int(column) < end;
                 column += columns_at_once, d += columns_at_once * p.d.column_step) {
                auto values = Run<T, RUN>::read(slab + column * Sums::pitch + row);
                auto change = [&](auto element) { values = values.made_by(element); };
                auto add = [&](T factor, Result *&from, const matrix &of) {
                    Results addend = Results::read(from);
                    change([&](int i) { return values[i] + factor * T(addend[i]); });
                    from += columns_at_once * of.column_step;
                };
                change([&](int i) { return alpha * values[i]; });
                if (beta)
                    add(beta, c, p.c);
                if (p.bias.base)
                    add(1, bias, p.bias);
                if (p.activation)
                    change([&](int i) { return activated(p.activation, values[i]); });
                Results::made_by([&](int i) { return Result(values[i]); }).write(d);
            }
        }
    }

    INLINE void finish_elements(int first, const T *slab) const {
        int row = unsigned(THREAD(x)) % side, end = row < rows ? at_most(columns - first, SLAB) : 0;
        for (int j = unsigned(THREAD(x)) / side; j < end; j += Sums::threads / side) {
            T sum = slab[j * Sums::pitch + row];
            if (scales_by_floats)
                finish<f32, structured>(p, batch, first_row + row, first_column + first + j,
                                        convert<f32>(sum));
            else
                finish<T, structured>(p, batch, first_row + row, first_column + first + j, sum);
        }
    }
};

#define PRODUCT_KERNEL(name, Operand, ...)                                                                   \
    KERNEL redwarp_##name(const product p) {                                                                 \
        using Sums = __VA_ARGS__;                                                                            \
        BLOCK_SIZE(Sums::threads);                                                                           \
        SHARED_ARRAY(char, shared, shared_bytes<Sums>);                                                      \
        if (member_of_batch() < p.batches)                                                                   \
            Tile<Sums, Operand<Sums>>{p}.multiply(shared);                                                   \
    }
