// Convolutions and their gradients, as products whose first factor is gathered from an image.
#include "../../blas/kernels/matrix_sums.h"
#include "../../blas/kernels/vector_sums.h"
#include "gathering.h"

INLINE int64_t result_offset(const contraction &p, uint32_t group, uint32_t column) {
    return BLOCK(z) * p.result_slice_step + group * p.result_group_step + column * p.result_column_step;
}

// Neighbouring threads write along whichever direction is contiguous.
template <class Sums>
INLINE void write_slab(const contraction &p, const typename Sums::T *slab, const Place *places, unsigned rows,
                       unsigned columns, int64_t offset) {
    using T = Sums::T;
    unsigned thread = THREAD(x);
    unsigned row = p.writes_along_rows ? thread % Sums::side : thread / SLAB;
    unsigned column = p.writes_along_rows ? thread / Sums::side : thread % SLAB;
    unsigned row_advance = p.writes_along_rows ? 0 : Sums::threads / SLAB;
    unsigned column_advance = p.writes_along_rows ? Sums::threads / Sums::side : 0;
    auto write_each = [&](auto write_one) ALWAYS_INLINE {
        for (offset += column * p.result_column_step; row < rows && column < columns;
             row += row_advance, column += column_advance, offset += column_advance * p.result_column_step)
            write_one(offset + places[row].other, slab[column * Sums::pitch + row]);
    };
    if (p.stores_plainly) {
        auto *result = in_global_memory<typename Sums::Stored>(p.result.data);
        write_each([&](int64_t at, T sum) { result[at] = typename Sums::Stored(T(p.result.factor) * sum); });
    } else {
        write_each([&](int64_t at, T sum) { write(p.result, at, sum); });
    }
}

template <class Sums, template <class> class Reader>
INLINE void contract_tile(const contraction &p) {
    constexpr uint32_t side = Sums::side;
    BLOCK_SIZE(Sums::threads);
    SHARED_ARRAY(char, shared, shared_bytes<Sums>);
    SHARED_ARRAY(Place, places, side);
    uint32_t thread = THREAD(x), group = BLOCK(x);
    uint32_t first_row = take_digit(group, p.row_tiles) * side,
             first_column = take_digit(group, p.column_tiles) * side;
    int rows = at_most(p.m - first_row, side), columns = at_most(p.n - first_column, side);
    if (thread < side)
        places[thread] = place_of_row(p, first_row + thread);
    __syncthreads();
    Reader<Sums> reader(p, group, places, first_column);
    Sums sums;
    if (Slice slice = p; slice.first < slice.end)
        accumulate(
            sums, shared, (slice.end - slice.first + RUNS - 1) / RUNS,
            [&](uint32_t) ALWAYS_INLINE { reader.fetch(); },
            [&](char *a_tile, char *b_tile) ALWAYS_INLINE { reader.put(a_tile, b_tile); });
    for_each_slab(sums, shared, columns, [&](int first, const Sums::T *slab) ALWAYS_INLINE {
        write_slab<Sums>(p, slab, places, rows, at_most(columns - first, SLAB),
                         result_offset(p, group, first_column + first));
    });
}

// For groups of one or two channels, which would leave a tile nearly empty.
template <class Stored, class T>
INLINE void contract_directly(const contraction &p) {
    Slice slice(p);
    uint64_t fastest = p.groups_first ? p.groups : p.m;
    FOR_EACH_INDEX(index, x, int64_t(p.m) * p.groups) {
        uint32_t fast = index % fastest, slow = index / fastest, group = p.groups_first ? fast : slow;
        Place row = place_of_row(p, p.groups_first ? slow : fast);
        Factors<Stored, VECTOR_RUN> factors(p, group);
        T sum = 0;
        for (uint32_t done = slice.first; done < slice.end; done++) {
            RunPlace run = place_of_run<VECTOR_RUN>(p, done, slice.end);
            auto a = factors.of_image(row, run), b = factors.of_column(BLOCK(y), run);
#pragma unroll
            for (int i = 0; i < VECTOR_RUN; i++)
                sum += T(a[i]) * T(b[i]);
        }
        write(p.result, row.other + result_offset(p, group, BLOCK(y)), sum);
    }
}

// A thread copies a step of one line at a time. Neighbouring threads have neighbouring lines.
template <class Stored>
INLINE void pack_lines(const line_packing &p) {
    constexpr uint32_t length = LINE_STEP(sizeof(Stored));
    uint32_t line = BLOCK(x) * THREADS_IN_BLOCK + THREAD(x);
    if (line >= p.lines)
        return;
    Place place = {};
#pragma unroll
    for (const digit &other : p.others)
        place.add(other, take_digit(line, other.size));
    for (uint32_t first = BLOCK(y) * length; first < p.size; first += BLOCKS(y) * length) {
        const Stored *from = in_global_memory<Stored>(p.from) + place.a + first * p.step;
        Stored *to = in_global_memory<Stored>(p.to) + place.other + first;
        if (first + length <= p.size)
            Run<Stored, length>::gather(from, p.step).write(to);
        else
            for (uint32_t i = 0; i < length; i++)
                to[i] = first + i < p.size ? from[i * p.step] : Stored{};
    }
}

#define TILED(name, Reader, Sums, Stored, T, side)                                                           \
    KERNEL redwarp_##name##_##side##_##Stored(const contraction p) {                                         \
        contract_tile<Sums<Stored, T, side>, Reader>(p);                                                     \
    }
#define SMALLER_TILES(name, ...)                                                                             \
    TILED(name, Gatherer, __VA_ARGS__, 32)                                                                   \
    TILED(name, Gatherer, __VA_ARGS__, 64) TILED(name##_lines, LineGatherer, __VA_ARGS__, 64)
#define EVERY_TILE(name, ...)                                                                                \
    SMALLER_TILES(name, __VA_ARGS__) TILED(name##_lines, LineGatherer, __VA_ARGS__, 128)
#define WITHOUT_TILES(Stored, T)                                                                             \
    KERNEL redwarp_convolve_directly_##Stored(const contraction p) {                                         \
        contract_directly<Stored, T>(p);                                                                     \
    }                                                                                                        \
    KERNEL redwarp_pack_lines_##Stored(const line_packing p) {                                               \
        pack_lines<Stored>(p);                                                                               \
    }

EVERY_TILE(convolve, VectorSums, f16, f32)
EVERY_TILE(convolve, VectorSums, bf16, f32)
EVERY_TILE(convolve, VectorSums, f32, f32)
SMALLER_TILES(convolve, VectorSums, f64, f64)
EVERY_TILE(convolve_mma, MatrixSums, f16, f32)
EVERY_TILE(convolve_mma, MatrixSums, bf16, f32)
WITHOUT_TILES(f16, f32)
WITHOUT_TILES(bf16, f32)
WITHOUT_TILES(f32, f32)
WITHOUT_TILES(f64, f64)
