// Reading the factors of a product from an image and a filter.
#pragma once

#include "../../blas/kernels/sums.h"
#include "operands.h"

// What a row, or a run of depths, adds to the offsets and to the image's coordinates.
struct alignas(16) Place {
    int64_t a, other;
    int32_t at[DIGITS];

    INLINE void add(const digit &of, uint32_t value) {
        a += value * of.a_step, other += value * of.other_step;
    }
};

// A row past the last lies outside the image.
INLINE Place place_of_row(const contraction &p, uint32_t row) {
    Place place = {};
    bool exists = row < p.m;
#pragma unroll
    for (int i = 0; i < DIGITS; i++) {
        uint32_t value = take_digit(row, p.rows[i].size);
        place.add(p.rows[i], value);
#pragma unroll
        for (int slot = 0; slot < DIGITS; slot++)
            if (p.rows[i].slot == slot)
                place.at[slot] = p.starts[slot] + value * p.rows[i].move;
    }
    if (!exists)
        place.at[DIGITS - 1] = INT32_MIN;
    return place;
}

struct RunPlace : Place {
    int left;  // How many depths its line has from here on.
};

template <int length>
INLINE RunPlace place_of_run(const contraction &p, uint32_t run, uint32_t end) {
    RunPlace place = {};
    bool exists = run < end;
#pragma unroll
    for (int i = 0; i < DIGITS; i++) {
        uint32_t value = i == DIGITS - 1 ? run : take_digit(run, p.depths[i].size) * (i ? 1 : length);
        place.add(p.depths[i], value);
        place.at[i] = value * p.depths[i].move;
        if (!i)
            place.left = exists ? p.first_depths - value : 0;
    }
    return place;
}

// By every coordinate but the one along which runs go.
INLINE bool is_inside(const contraction &p, const Place &row, const Place &run) {
    bool inside = true;
#pragma unroll
    for (int i = 1; i < DIGITS; i++)
        inside &= uint32_t(row.at[i]) + run.at[i] < p.extents[i];
    return inside;
}

template <class Stored, int length>
struct Factors {
    using Values = Run<Stored, length>;
    const contraction &p;
    const Stored *a, *b;

    INLINE Factors(const contraction &p, int64_t group)
        : p(p),
          a(in_global_memory<Stored>(p.a) + group * p.a_group_step),
          b(in_global_memory<Stored>(p.b) + group * p.b_group_step) {
    }

    // Those that `has` admits are consecutive.
    static INLINE Values read_run(const Stored *from, int64_t step, auto has) {
        if (has(0) && has(length - 1))
            return Values::gather(from, step);
        return Values::made_by([&](int i) { return has(i) ? from[i * step] : Stored{}; });
    }

    INLINE Values of_image(const Place &row, const RunPlace &run) const {
        auto has = [&](int i) {
            return i < run.left && uint32_t(row.at[0] + run.at[0] + i * p.depths[0].move) < p.extents[0];
        };
        bool exists = run.left && is_inside(p, row, run);
        return exists ? read_run(a + row.a + run.a, p.depths[0].a_step, has) : Values{};
    }

    INLINE Values of_column(uint32_t column, const RunPlace &run) const {
        if (column >= p.n || !run.left)
            return {};
        auto has = [&](int i) { return i < run.left; };
        return read_run(b + column * p.b_column_step + run.other, p.depths[0].other_step, has);
    }
};

// The runs that this block sums.
struct Slice {
    uint32_t first, end;

    INLINE Slice(const contraction &p)
        : first(BLOCK(z) * p.runs_in_slice), end(__builtin_elementwise_min(first + p.runs_in_slice, p.runs)) {
    }
};

// One thread's runs of both factors. `places` are those of the tile's rows.
template <class Sums>
struct Gatherer {
    static constexpr int turns = Sums::turns, rows_at_once = Sums::threads / RUNS;
    const contraction &p;
    Factors<typename Sums::Stored, Sums::length> factors;
    const Place *places;
    uint32_t first_column;
    Slice slice = p;
    int row = p.reads_along_rows ? unsigned(THREAD(x)) % rows_at_once : unsigned(THREAD(x)) / RUNS;
    int run = p.reads_along_rows ? unsigned(THREAD(x)) / rows_at_once : unsigned(THREAD(x)) % RUNS;
    Sums::Values a_runs[turns], b_runs[turns];

    INLINE Gatherer(const contraction &p, uint32_t group, const Place *places, uint32_t first_column)
        : p(p), factors(p, group), places(places), first_column(first_column) {
    }

    INLINE void fetch() {
        RunPlace place = place_of_run<Sums::length>(p, slice.first + run, slice.end);
        slice.first += RUNS;
#pragma unroll
        for (int turn = 0; turn < turns; turn++) {
            a_runs[turn] = factors.of_image(places[row + turn * rows_at_once], place);
            b_runs[turn] = factors.of_column(first_column + row + turn * rows_at_once, place);
        }
    }

    INLINE void put(char *a_tile, char *b_tile) const {
#pragma unroll
        for (int turn = 0; turn < turns; turn++) {
            Sums::put_along_depth(a_tile, row + turn * rows_at_once, run * Sums::length, a_runs[turn]);
            Sums::put_along_depth(b_tile, row + turn * rows_at_once, run * Sums::length, b_runs[turn]);
        }
    }
};

// For factors whose first digit of depth lies in lines of whole steps. Only a line's start needs arithmetic.
template <class Sums>
struct LineGatherer : Gatherer<Sums> {
    using Base = Gatherer<Sums>;
    using Base::Base, Base::a_runs, Base::b_runs, Base::p, Base::rows_at_once, Base::turns;
    const Sums::Stored *a[turns], *b[turns];
    bool inside[turns];
    int left = 0;

    INLINE void start_line() {
        RunPlace place = place_of_run<Sums::length>(p, this->slice.first, this->slice.end);
        left = place.left, this->slice.first += left / Sums::length;
        unsigned depth = this->run * Sums::length;
#pragma unroll
        for (int turn = 0; turn < turns; turn++) {
            int row = this->row + turn * rows_at_once;
            Place own = this->places[row];
            uint32_t column = __builtin_elementwise_min(this->first_column + row, p.n - 1);
            inside[turn] = is_inside(p, own, place), a_runs[turn] = {};
            a[turn] = this->factors.a + place.a + depth + own.a;
            b[turn] = this->factors.b + place.other + depth + column * p.b_column_step;
        }
    }

    INLINE void fetch() {
        if (!left)
            start_line();
        left -= Sums::depth;
#pragma unroll
        for (int turn = 0; turn < turns; turn++) {
            if (inside[turn])
                a_runs[turn] = a_runs->read(a[turn]);
            b_runs[turn] = b_runs->read(b[turn]);
            a[turn] += Sums::depth, b[turn] += Sums::depth;
        }
    }
};
