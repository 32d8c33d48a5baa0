// Convolutions and their gradients, as products whose first factor is gathered from an image.
#include "../../blas/kernels/matrix_sums.h"
#include "../../blas/kernels/vector_sums.h"
#include "operands.h"

static_assert(RUNS * VECTOR_RUN == DEPTH && MATRIX_RUN * sizeof(f16) == sizeof(Run));

// What a row, or a run of depths, adds to the offsets and to the image's coordinates.
struct Place {
    int64_t a = 0, other = 0;
    int32_t at[DIGITS] = {};
    int count = 0;  // How many rows or depths there are.

    INLINE void add(const digit &of, uint32_t value) {
        a += value * of.a_step, other += value * of.other_step;
    }
};

INLINE Place place_of_row(const contraction &p, uint32_t row) {
    Place place = {.count = row < p.m};
#pragma unroll
    for (int i = 0; i < DIGITS; i++) {
        uint32_t value = take_digit(row, p.rows[i].size);
        place.add(p.rows[i], value);
#pragma unroll
        for (int slot = 0; slot < DIGITS; slot++)
            if (p.rows[i].slot == slot)
                place.at[slot] = p.starts[slot] + value * p.rows[i].move;
    }
    return place;
}

template <int length>
INLINE Place place_of_run(const contraction &p, uint32_t run, uint32_t end) {
    Place place;
    bool exists = run < end;
#pragma unroll
    for (int i = 0; i < DIGITS; i++) {
        uint32_t value = i == DIGITS - 1 ? run : take_digit(run, p.depths[i].size) * (i ? 1 : length);
        place.add(p.depths[i], value);
        place.at[i] = value * p.depths[i].move;
        if (!i)
            place.count = exists ? __builtin_elementwise_min(p.first_depths - value, uint32_t(length)) : 0;
    }
    return place;
}

template <class Stored, int length>
struct Factors {
    using Bits = unsigned _BitInt(8 * sizeof(Stored));
    using Values = Bits __attribute__((ext_vector_type(length)));
    const contraction &p;
    const Bits *a, *b;

    INLINE Factors(const contraction &p, int64_t group)
        : p(p),
          a(in_global_memory<Bits>(p.a) + group * p.a_group_step),
          b(in_global_memory<Bits>(p.b) + group * p.b_group_step) {
    }

    // Those that `has` admits are consecutive.
    static INLINE Values read_run(const Bits *from, int64_t step, auto has) {
        Values values = {};
        if (has(0) && has(length - 1)) {
            if (step == 1 && uintptr_t(from) % sizeof(Values) == 0)
                return *(const Values *)from;
#pragma unroll
            for (int i = 0; i < length; i++, from += step)
                values[i] = *from;
        } else {
#pragma unroll
            for (int i = 0; i < length; i++, from += step)
                if (has(i))
                    values[i] = *from;
        }
        return values;
    }

    INLINE Values of_image(const Place &row, const Place &run) const {
        bool is_inside = row.count && run.count;
#pragma unroll
        for (int i = 1; i < DIGITS; i++)
            is_inside &= uint32_t(row.at[i] + run.at[i]) < p.extents[i];
        auto has = [&](int i) {
            return i < run.count && uint32_t(row.at[0] + run.at[0] + i * p.depths[0].move) < p.extents[0];
        };
        return is_inside ? read_run(a + row.a + run.a, p.depths[0].a_step, has) : Values{};
    }

    INLINE Values of_column(uint32_t column, const Place &run) const {
        if (column >= p.n || !run.count)
            return {};
        auto has = [&](int i) { return i < run.count; };
        return read_run(b + column * p.b_column_step + run.other, p.depths[0].other_step, has);
    }

    template <class T>
    static INLINE T number(Bits bits) {
        return T(__builtin_bit_cast(Stored, bits));
    }
};

struct Slice {
    uint32_t first, end;

    INLINE Slice(const contraction &p)
        : first(BLOCK(z) * p.runs_in_slice), end(__builtin_elementwise_min(first + p.runs_in_slice, p.runs)) {
    }
};

INLINE int64_t result_offset(const contraction &p, uint32_t group, uint32_t column) {
    return BLOCK(z) * p.result_slice_step + group * p.result_group_step + column * p.result_column_step;
}

// The tiles of the two factors in shared memory, whose space later holds the sums.
template <class Stored, class T, int side>
struct VectorTiles : VectorSums<T, side> {
    using Sums = VectorSums<T, side>;
    using Reader = Factors<Stored, VECTOR_RUN>;
    static constexpr int length = VECTOR_RUN, size = side * Sums::pitch;

    static INLINE void put(T *shared, int factor, int row, int run, typename Reader::Values values) {
#pragma unroll
        for (int i = 0; i < length; i++)
            shared[(factor * DEPTH + run * length + i) * Sums::pitch + row] =
                Reader::template number<T>(values[i]);
    }

    INLINE void multiply(const T *shared) {
        Sums::add(shared, shared + DEPTH * Sums::pitch);
    }
};

template <class Stored, class T, int side>
struct MatrixTiles : MatrixSums<Stored, T, side> {
    using Sums = MatrixSums<Stored, T, side>;
    using Reader = Factors<Stored, MATRIX_RUN>;
    static constexpr int length = MATRIX_RUN, size = side * (Sums::pitch + 4);
    static_assert(size * sizeof(T) >= 2 * side * PITCH * sizeof(Run));

    static INLINE void put(T *shared, int factor, int row, int run, typename Reader::Values values) {
        ((Run *)shared)[(factor * side + row) * PITCH + run] = __builtin_bit_cast(Run, values);
    }

    INLINE void multiply(const T *shared) {
        Sums::add((const Run *)shared, (const Run *)shared + side * PITCH);
    }
};

template <class Tiles, class T, int side>
INLINE void contract_tile(const contraction &p) {
    constexpr uint32_t rows_at_once = Tiles::threads / RUNS, turns = side / rows_at_once;
    SHARED_ARRAY(T, shared, Tiles::size);
    SHARED_ARRAY(int64_t, row_offsets, side);
    uint32_t thread = THREAD(x), row_tiles = (p.m + side - 1) / side;
    uint32_t first_row = BLOCK(x) % row_tiles * side, first_column = BLOCK(x) / row_tiles * side;
    uint32_t own_run = p.reads_along_rows ? thread / rows_at_once : thread % RUNS;
    uint32_t own_row = p.reads_along_rows ? thread % rows_at_once : thread / RUNS;
    Place rows[turns];
#pragma unroll
    for (uint32_t turn = 0; turn < turns; turn++) {
        rows[turn] = place_of_row(p, first_row + own_row + turn * rows_at_once);
        if (!own_run)
            row_offsets[own_row + turn * rows_at_once] = rows[turn].other;
    }
    Slice slice(p);
    for (uint32_t group = BLOCK(y); group < p.groups; group += BLOCKS(y)) {
        typename Tiles::Reader factors(p, group);
        Tiles tiles;
        for (uint32_t done = slice.first; done < slice.end; done += RUNS) {
            Place run = place_of_run<Tiles::length>(p, done + own_run, slice.end);
#pragma unroll
            for (uint32_t turn = 0; turn < turns; turn++) {
                uint32_t row = own_row + turn * rows_at_once;
                Tiles::put(shared, 0, row, own_run, factors.of_image(rows[turn], run));
                Tiles::put(shared, 1, row, own_run, factors.of_column(first_column + row, run));
            }
            tiles.multiply(shared);
        }
        tiles.write(shared);
        __syncthreads();
        for (uint32_t i = thread; i < side * side; i += Tiles::threads) {
            uint32_t row = p.writes_along_rows ? i % side : i / side,
                     column = p.writes_along_rows ? i / side : i % side;
            if (first_row + row < p.m && first_column + column < p.n)
                write(p.result, row_offsets[row] + result_offset(p, group, first_column + column),
                      shared[column * Tiles::pitch + row]);
        }
        __syncthreads();
    }
}

// For groups of one or two channels, which would leave a tile nearly empty.
template <class Stored, class T>
INLINE void contract_directly(const contraction &p) {
    using Reader = Factors<Stored, VECTOR_RUN>;
    Slice slice(p);
    uint64_t fastest = p.groups_first ? p.groups : p.m;
    FOR_EACH_INDEX(index, x, int64_t(p.m) * p.groups) {
        uint32_t fast = index % fastest, slow = index / fastest, group = p.groups_first ? fast : slow;
        Place row = place_of_row(p, p.groups_first ? slow : fast);
        Reader factors(p, group);
        T sum = 0;
        for (uint32_t done = slice.first; done < slice.end; done++) {
            Place run = place_of_run<VECTOR_RUN>(p, done, slice.end);
            auto a = factors.of_image(row, run), b = factors.of_column(BLOCK(y), run);
#pragma unroll
            for (int i = 0; i < VECTOR_RUN; i++)
                sum += Reader::template number<T>(a[i]) * Reader::template number<T>(b[i]);
        }
        write(p.result, row.other + result_offset(p, group, BLOCK(y)), sum);
    }
}

#define TILED(name, Tiles, Stored, T, side)                                                                  \
    KERNEL redwarp_##name##_##side##_##Stored(const contraction p) {                                         \
        contract_tile<Tiles<Stored, T, side>, T, side>(p);                                                   \
    }
#define ON_VECTOR_UNIT(Stored, T)                                                                            \
    TILED(convolve, VectorTiles, Stored, T, 32)                                                              \
    TILED(convolve, VectorTiles, Stored, T, 64)                                                              \
    KERNEL redwarp_convolve_directly_##Stored(const contraction p) {                                         \
        contract_directly<Stored, T>(p);                                                                     \
    }
#define ON_MATRIX_UNITS(Stored)                                                                              \
    TILED(convolve_mma, MatrixTiles, Stored, f32, 32) TILED(convolve_mma, MatrixTiles, Stored, f32, 64)

ON_VECTOR_UNIT(f16, f32)
ON_VECTOR_UNIT(bf16, f32)
ON_VECTOR_UNIT(f32, f32)
ON_VECTOR_UNIT(f64, f64)
ON_MATRIX_UNITS(f16)
ON_MATRIX_UNITS(bf16)
