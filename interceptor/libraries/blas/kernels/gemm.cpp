// The tiled product of two matrices on the vector unit.
#include "tile.h"
#include "vector_sums.h"

// Brings `side` rows of an operand into shared memory, DEPTH columns at a time.
// Neighbouring threads read along whichever direction is contiguous.
template <class Stored, class T, int side, bool structured>
struct Loader {
    static constexpr int threads = VectorSums<T, side>::threads, pitch = VectorSums<T, side>::pitch;
    View<T, structured> view;
    int64_t first_row;
    int rows, row, column, row_advance, column_advance;

    INLINE Loader(const matrix &operand, int64_t batch, int64_t first, int64_t all_rows)
        : view(operand, batch), first_row(first), rows(at_most(all_rows - first, side)) {
        unsigned thread = THREAD(x);
        bool along_rows = operand.column_step == 1;
        row = along_rows ? thread / DEPTH : thread % side;
        column = along_rows ? thread % DEPTH : thread / side;
        row_advance = along_rows ? threads / DEPTH : 0;
        column_advance = along_rows ? 0 : threads / side;
    }

    INLINE void copy(T *to, int64_t first_column, int columns) const {
        const matrix &of = view.of;
        int64_t index =
            view.index_of(of.first_row + first_row + row, of.first_column + first_column + column);
        int64_t advance = row_advance * of.row_step + column_advance * of.column_step;
#pragma unroll(structured ? 1 : PART)
        for (int step = 0; step < side * DEPTH / threads; step++, index += advance) {
            int i = row + step * row_advance, j = column + step * column_advance;
            T value = {};
            if (i < rows && j < columns)
                value = structured ? view.get(first_row + i, first_column + j)
                                   : conjugate_if(of.conjugate,
                                                  convert<T>(in_global_memory<Stored>(of.base)[index]));
            to[j * pitch + i] = value;
        }
    }
};

template <class Stored, class T, int side, bool structured>
INLINE void multiply(const product &p) {
    using Operand = Loader<Stored, T, side, structured>;
    constexpr int pitch = Operand::pitch;
    Tile<T, side> tile(p);
    // The operands' space later holds the sums.
    SHARED_ARRAY(T, shared, side * pitch);
    T *a_tile = shared, *b_tile = shared + DEPTH * pitch;

    for (int64_t batch = BLOCK(y); batch < p.batches; batch += BLOCKS(y)) {
        VectorSums<T, side> sums;
        if (tile.k) {
            Operand a(p.a, batch, tile.first_row, p.m), b(transposed(p.b), batch, tile.first_column, p.n);
            for (int64_t done = 0; done < tile.k; done += DEPTH) {
                int depth = at_most(tile.k - done, DEPTH);
                a.copy(a_tile, done, depth);
                b.copy(b_tile, done, depth);
                sums.add(a_tile, b_tile);
            }
        }
        sums.write(shared);
        tile.template finish_all<structured>(p, batch, shared, pitch);
    }
}

#define TILED(Stored, T, side)                                                                               \
    KERNEL redwarp_gemm_##side##_##Stored(const product p) {                                                 \
        multiply<Stored, T, side, false>(p);                                                                 \
    }
#define BOTH_TILES(Stored, T) TILED(Stored, T, 32) TILED(Stored, T, 64)
BOTH_TILES(f16, f32)
BOTH_TILES(bf16, f32)
TILED(i8, i32, 32)
BOTH_TILES(f32, f32)
BOTH_TILES(f64, f64)
TILED(c32, c32, 32)
TILED(c64, c64, 32)

#define STRUCTURED(T)                                                                                        \
    KERNEL redwarp_structured_gemm_##T(const product p) {                                                    \
        multiply<T, T, 32, true>(p);                                                                         \
    }
FOR_EACH_TYPE(STRUCTURED)
