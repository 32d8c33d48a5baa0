// Brings some rows of a matrix into shared memory, a step of columns at a time.
#pragma once

#include "matrix.h"
#include "sums.h"

// Runs go along whichever direction is contiguous, and four threads in a row read next to each other.
template <class Sums>
struct Loader {
    using Stored = Sums::Stored;
    using Values = Sums::Values;
    static constexpr int turns = Sums::turns, length = Sums::length, depth = Sums::depth;
    static constexpr int rows_at_once = Sums::threads / RUNS, depths_at_once = depth / turns;
    static constexpr int neighbours = at_most(Sums::side / length, RUNS);
    const matrix &of;
    bool along_rows = of.row_step == 1 && of.column_step != 1;
    int rows, row, column;
    const Stored *start;
    uint32_t offsets[turns];  // In bytes, of the next whole step.
    Values runs[turns];

    INLINE Loader(const matrix &operand, int64_t batch, int64_t first_row, int all_rows)
        : of(operand),
          rows(all_rows),
          start(View<typename Sums::T, false>(of, batch).template address_of<Stored>(first_row, 0)) {
        unsigned thread = THREAD(x), team = thread / neighbours;
        row =
            along_rows ? (thread % neighbours + team / depths_at_once * neighbours) * length : thread / RUNS;
        column = along_rows ? team % depths_at_once * turns : thread % RUNS * length;
        // The sums of rows past the last are never stored, so any row may stand for them.
        int last_row = along_rows ? (rows - 1) & -length : rows - 1;
#pragma unroll
        for (int turn = 0; turn < turns; turn++)
            offsets[turn] = sizeof(Stored) * uint32_t(at_most(row_in(turn), last_row) * of.row_step +
                                                      column_in(turn) * of.column_step);
    }

    INLINE int row_in(int turn) const {
        return row + (along_rows ? 0 : turn * rows_at_once);
    }

    INLINE int column_in(int turn) const {
        return column + (along_rows ? turn : 0);
    }

    // A run that ends past the last row reaches into the next column, so there must be one.
    INLINE uint32_t whole_steps(uint64_t columns) const {
        bool overhangs = along_rows && rows % length;
        bool has_runs = along_rows ? of.column_step >= length : of.column_step == 1 && of.row_step >= 0;
        uint64_t reach = (Sums::side * of.row_step + columns * of.column_step) * sizeof(Stored);
        return has_runs && reach <= UINT32_MAX ? (columns - (overhangs && columns)) / depth : 0;
    }

    INLINE void fetch_whole() {
#pragma unroll
        for (int turn = 0; turn < turns; turn++) {
            runs[turn] = Values::read((const Stored *)((const char *)start + offsets[turn]));
            offsets[turn] += depth * sizeof(Stored) * of.column_step;
        }
    }

    INLINE void fetch(int64_t first_column, int columns) {
        const Stored *from = start + row * of.row_step + (first_column + column) * of.column_step;
        int count = along_rows ? rows - row : columns - column;
#pragma unroll
        for (int turn = 0; turn < turns; turn++) {
            bool exists = row_in(turn) < rows && column_in(turn) < columns;
            runs[turn] = Values::read_some(from, along_rows ? 1 : of.column_step, exists ? count : 0);
            from += along_rows ? of.column_step : rows_at_once * of.row_step;
        }
    }

    INLINE void put(char *tile) {
        if constexpr (is_complex<Stored>)
#pragma unroll
            for (Values &run : runs)
                run = Values::made_by([&](int i) { return conjugate_if(of.conjugate, run[i]); });
        if (along_rows)
            return Sums::put_along_rows(tile, row, column, runs);
#pragma unroll
        for (int turn = 0; turn < turns; turn++)
            Sums::put_along_depth(tile, row_in(turn), column, runs[turn]);
    }
};

// For triangles, bands and the rare types: each element is looked up by itself.
template <class Sums>
struct StructuredLoader {
    using T = Sums::T;
    View<T, true> view;
    int64_t first_row, first_column;
    int rows, columns;

    INLINE StructuredLoader(const matrix &operand, int64_t batch, int64_t first, int all_rows)
        : view(operand, batch), first_row(first), rows(all_rows) {
    }

    INLINE void fetch(int64_t first, int count) {
        first_column = first, columns = count;
    }

    INLINE void put(char *tile) const {
        bool along_depth = view.of.column_step == 1;
        for (unsigned e = THREAD(x); e < Sums::side * Sums::depth; e += Sums::threads) {
            int i = along_depth ? e / Sums::depth : e % Sums::side;
            int j = along_depth ? e % Sums::depth : e / Sums::side;
            ((T *)tile)[j * Sums::pitch + i] =
                i < rows && j < columns ? view.get(first_row + i, first_column + j) : T{};
        }
    }
};
