// The product of a matrix and a vector, or of a matrix and ones if b is not given.
// Threads go along x in whichever direction is contiguous. Those that share rows each sum a slice of the
// depth.
#include "matrix.h"
#include "runs.h"
#include "tiling.h"

template <class T, int rows>
struct alignas(at_most(sizeof(T) * rows, WIDEST_ACCESS)) RowSums {
    T of[rows];
};

// Leaves the sum of each group's slices at the group's place.
template <class Sums>
INLINE void add_slices(Sums *partials, Sums sums, unsigned group, unsigned groups, unsigned slice,
                       unsigned slices) {
    Sums *own = partials + slice * groups + group;
    __syncthreads();
    *own = sums;
    for (unsigned half = slices / 2; half; half /= 2) {
        __syncthreads();
        if (slice < half) {
            Sums other = own[half * groups];
#pragma unroll
            for (unsigned i = 0; i < sizeof sums.of / sizeof *sums.of; i++)
                sums.of[i] = sums.of[i] + other.of[i];
            *own = sums;
        }
    }
    __syncthreads();
}

// A thread takes a patch of the matrix at a time: a few runs, side by side.
template <class Stored, class T, bool along_depth>
struct Patches {
    static constexpr int length = WIDEST_ACCESS / sizeof(Stored);
    static constexpr int rows = along_depth ? PATCH_LINES : length,
                         depth = along_depth ? length : PATCH_LINES;
    const product &p;
    unsigned groups = along_depth ? THREADS(y) : THREADS(x), group = along_depth ? THREAD(y) : THREAD(x);
    unsigned slices = along_depth ? THREADS(x) : THREADS(y), slice = along_depth ? THREAD(x) : THREAD(y);

    // The last patch is moved back to end with the matrix.
    INLINE int64_t first_row_of(unsigned any_group) const {
        int64_t row = (int64_t(BLOCK(x)) * groups + any_group) * rows;
        return row < p.m && p.m >= rows ? __builtin_elementwise_min(row, p.m - rows) : row;
    }

    INLINE RowSums<T, rows> sum_slice(int64_t batch) const {
        RowSums<T, rows> sums = {};
        int64_t row = first_row_of(group), line_step = along_depth ? p.a.row_step : p.a.column_step;
        if (row >= p.m || !p.k || !reads_operands<T>(p))
            return sums;
        auto add = [&](int i, Stored entry, Stored factor) {
            sums.of[i] = multiply_add(conjugate_if(p.a.conjugate, convert<T>(entry)),
                                      conjugate_if(p.b.conjugate, convert<T>(factor)), sums.of[i]);
        };
        const Stored *a = View<T, false>(p.a, batch).template address_of<Stored>(row, 0);
        const Stored *x = View<T, false>(p.b, batch).template address_of<Stored>(0, 0);
        bool has_runs = (along_depth ? p.a.column_step : p.a.row_step) == 1 && p.m >= rows && p.b.base;
        int64_t in_patches = has_runs ? p.k & -depth : 0;
        for (int64_t j = slice * depth; j < in_patches; j += slices * depth) {
            Run<Stored, length> lines[PATCH_LINES];
            const Stored *line = a + j * (along_depth ? 1 : line_step);
#pragma unroll
            for (int i = 0; i < PATCH_LINES; i++, line += line_step)
                lines[i] = lines->read(line);
            auto factors = Run<Stored, depth>::gather(x + j * p.b.row_step, p.b.row_step);
#pragma unroll
            for (int e = 0; e < rows * depth; e++) {
                int i = e % rows, d = e / rows;
                add(i, along_depth ? lines[i][d] : lines[d][i], factors[d]);
            }
        }
        for (int64_t j = in_patches + slice; j < p.k; j += slices) {
            Stored factor = p.b.base ? x[j * p.b.row_step] : convert<Stored>(1.f);
#pragma unroll
            for (int i = 0; i < rows; i++)
                add(i, a[(row + i < p.m ? i : 0) * p.a.row_step + j * p.a.column_step], factor);
        }
        return sums;
    }

    INLINE void multiply() const {
        using Sums = RowSums<T, rows>;
        SHARED_ARRAY(Sums, partials, BLOCK_THREADS);
        int64_t first_row = int64_t(BLOCK(x)) * groups * rows;
        int block_rows = at_most(p.m - first_row, groups * rows);
        for (int64_t batch = BLOCK(y); batch < p.batches; batch += BLOCKS(y)) {
            add_slices(partials, sum_slice(batch), group, groups, slice, slices);
            for (int i = THREAD(y) * THREADS(x) + THREAD(x); i < block_rows; i += BLOCK_THREADS) {
                unsigned owner = unsigned(i) / rows;
                T sum = partials[owner].of[first_row + i - first_row_of(owner)];
                finish<T, false>(p, batch, first_row + i, 0, sum);
            }
        }
    }
};

// For triangles, bands and the rare types. A group is one row.
template <class T>
INLINE void multiply_structured(const product &p) {
    using Sum = RowSums<T, 1>;
    SHARED_ARRAY(Sum, partials, BLOCK_THREADS);
    bool along_depth = p.a.column_step == 1;
    int rows = along_depth ? THREADS(y) : THREADS(x), slices = along_depth ? THREADS(x) : THREADS(y);
    int own_row = along_depth ? THREAD(y) : THREAD(x), slice = along_depth ? THREAD(x) : THREAD(y);
    int64_t row = int64_t(BLOCK(x)) * rows + own_row;
    int64_t diagonal = row + p.a.first_row - p.a.first_column, reach = p.a.below | p.a.above;
    int64_t first = __builtin_elementwise_max(int64_t(0), diagonal - (p.a.symmetry ? reach : p.a.below));
    int64_t end = __builtin_elementwise_min(row < p.m && reads_operands<T>(p) ? p.k : 0,
                                            diagonal + (p.a.symmetry ? reach : p.a.above) + 1);
    for (int64_t batch = BLOCK(y); batch < p.batches; batch += BLOCKS(y)) {
        T sum = {};
        for (int64_t j = first + slice; j < end; j += slices)
            sum = multiply_add(View<T, true>(p.a, batch).get(row, j),
                               p.b.base ? View<T, false>(p.b, batch).get(j, 0) : T{1}, sum);
        add_slices(partials, Sum{sum}, own_row, rows, slice, slices);
        if (slice == 0 && row < p.m)
            finish<T, false>(p, batch, row, 0, *partials[own_row].of);
    }
}

#define PLAIN(Stored, T)                                                                                     \
    KERNEL redwarp_gemv_##Stored(const product p) {                                                          \
        Patches<Stored, T, false>{p}.multiply();                                                             \
    }                                                                                                        \
    KERNEL redwarp_transposed_gemv_##Stored(const product p) {                                               \
        Patches<Stored, T, true>{p}.multiply();                                                              \
    }
#define ALL_FORMS(T)                                                                                         \
    PLAIN(T, T)                                                                                              \
    KERNEL redwarp_structured_gemv_##T(const product p) {                                                    \
        multiply_structured<T>(p);                                                                           \
    }
PLAIN(f16, f32)
PLAIN(bf16, f32)
FOR_EACH_TYPE(ALL_FORMS)
