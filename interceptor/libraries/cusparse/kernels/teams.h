// A thread's part in a `struct tiling`.
#pragma once

#include "views.h"

struct Team {
    int lanes, slices, teams;
    int lane, slice, team;

    INLINE explicit Team(const tiling &t)
        : lanes(1 << t.lane_bits),
          slices(1 << t.slice_bits),
          teams(BLOCK_THREADS >> (t.lane_bits + t.slice_bits)),
          lane(THREAD(x) & (lanes - 1)),
          slice(THREAD(x) >> t.lane_bits & (slices - 1)),
          team(THREAD(x) >> (t.lane_bits + t.slice_bits)) {
    }

    // The whole block makes each call, so `visit` may hold barriers. It learns whether its cell exists.
    template <class Visit>
    INLINE void for_each_cell(int64_t rows, int64_t columns, Visit visit) const {
        for (int64_t left = int64_t(BLOCK(y)) * lanes; left < columns; left += BLOCKS(y) * lanes)
            for (int64_t top = int64_t(BLOCK(x)) * teams; top < rows; top += BLOCKS(x) * teams)
                visit(top + team, left + lane, top + team < rows && left + lane < columns);
    }

    template <class Visit>
    INLINE void for_each_cell(const tiling &t, Visit visit) const {
        for (int64_t batch = BLOCK(z); batch < t.batches; batch += BLOCKS(z))
            for_each_cell(t.rows, t.columns, [&](int64_t row, int64_t column, bool exists) {
                visit(batch, row, column, exists);
            });
    }

    // Only the first slice gets the sum. Its order is fixed, so it can be reproduced.
    template <class T>
    INLINE T sum_of_slices(T value) const {
        SHARED_ARRAY(T, partials, BLOCK_THREADS);
        for (int half = slices / 2; half; half /= 2) {
            partials[THREAD(x)] = value;
            __syncthreads();
            if (slice < half)
                value = value + partials[THREAD(x) + half * lanes];
            __syncthreads();
        }
        return value;
    }
};
