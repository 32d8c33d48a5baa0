// What cuSPARSE passes to its kernels. Both the host's C and the kernels' C++ read this.
#pragma once

#include "../../base/scalar.h"

enum { BLOCK_BITS = 8, BLOCK_THREADS = 1 << BLOCK_BITS, SORT_TILE = 2 * BLOCK_THREADS };

// Integers of 32 or 64 bits that count from `base`. Without data, element i is i.
struct indices {
    void *data;
    int64_t batch_step;
    int base;
    bool is_wide;
};

// A batch of matrices in CSR, BSR or COO, of which CSC is the transpose. A sparse vector is one row.
// The rows are told by `offsets`, or else by `rows`, or else each has `row_length` entries.
struct sparse {
    struct indices offsets, rows, columns;
    void *values;
    int64_t m, n, entries;  // In blocks, which are 1 by 1 except in BSR.
    int64_t row_length, batch_step;
    int block_height, block_width, batches, type;
    bool blocks_by_columns, conjugate;
    bool is_transposed;  // Only for the host: kernels see the matrix as it is stored.
};

// A dense vector is one column.
struct dense {
    void *values;
    int64_t m, n, row_step, column_step, batch_step;
    int batches, type;
    bool conjugate;
};

// How threads share a grid of cells. A row goes to a team, whose lanes take neighbouring columns and whose
// slices share the terms of each cell's sum.
struct tiling {
    int64_t rows, columns, batches;
    int lane_bits, slice_bits;
};

// c = alpha a b + beta c, or a = alpha (b c) + beta a where a has entries. A missing b holds ones.
struct product {
    struct tiling tiling;
    struct sparse a;
    struct dense b, c;
    struct scalar alpha, beta;
};

// c = beta c + addend, if there is one.
struct scaling {
    struct tiling tiling;
    struct dense c, addend;
    struct scalar beta;
};

enum update_kind { ASSIGN, ADD_MULTIPLE, ROTATE };

// Changes y where x has entries. A rotation also changes x.
struct update {
    struct sparse x;
    struct dense y;
    struct scalar factor, sine;
    int kind;
};

// Counts the values above the tolerance in each segment of a row or, given their starts, writes them.
// They come from `dense` if it has columns, and otherwise from `a`, whose segments are whole rows.
struct selection {
    struct sparse a, result;
    struct dense dense;
    struct indices counts;
    int64_t m, segments_per_row, segment_length;
    double tolerance;
    bool writes;
};

// The key is an entry's row above `shift` bits of its column. The source tells where its value is.
struct __attribute__((aligned(16))) record {
    uint64_t key;
    int64_t source;
};

// The source of a product holds the entries of both factors. A negative one counts back from an addend's end.
enum { FACTOR_BITS = 32 };

enum derivation_kind { STRIDED_COPY, FIRST_ENTRIES, ROWS_OF_ENTRIES, LENGTHS_OF_ROWS, STARTS_OF_RUNS };

struct derivation {
    struct indices to, from;
    struct sparse a;
    const struct record *records;
    int64_t count, stride;
    int kind;
};

// to[to_places[i]] = from[from_places[i]], where a negative place holds zero.
struct move {
    void *to;
    const void *from;
    struct indices to_places, from_places;
    int64_t count;
    int size;
};

// `to` gets the sums of the first 0 to `count` numbers. Each block takes a chunk, and needs the `totals` of
// those before it, which a first launch finds.
struct scan {
    struct indices from, to;
    int64_t *totals;
    int64_t count, chunk;
    bool finds_totals;
};

// Makes a record of each entry of a or, given the first product of each, of each product with b's.
struct listing {
    struct record *records;
    struct sparse a, b;
    struct indices sources, first_products;
    int64_t count, first_source;
    int shift;
    bool by_columns;
};

// Merges each pair of sorted runs.
struct merge {
    const struct record *from;
    struct record *to;
    int64_t count, run;
};

// Writes those of the result's indices and of the sources that have data. With `positions`, records of one
// key make one entry.
struct unpacking {
    const struct record *records;
    struct indices positions, sources;
    struct sparse result;
    int64_t count;
    int shift;
};

// The values of c = alpha a b + beta c, or else of c = alpha a + beta b, from their sorted terms.
struct summation {
    const struct record *records;
    struct indices positions;
    struct sparse a, b, c;
    struct sparse addend;  // If it has entries, the values that c had in a pattern of its own.
    struct scalar alpha, beta;
    int64_t count;
    bool is_product;
};

// The rows of a triangular matrix by level. A row depends only on those of earlier levels.
struct levels {
    struct indices order, starts;
    int64_t first, end;    // The levels for this launch. Several need a single block along x.
    uint64_t *zero_pivot;  // Optional: the first row that has one.
};

// Solves (a + diagonal) x = alpha b.
struct substitution {
    struct tiling tiling;
    struct levels levels;
    struct sparse a;
    const void *diagonal;  // Null for ones.
    struct dense b, x;
    struct scalar alpha;
};

// Replaces a by its incomplete LU or Cholesky factors.
struct factorisation {
    struct tiling tiling;
    struct levels levels;
    struct sparse a;
    struct indices diagonal;  // The entry of each row's, or a negative number.
    struct scalar tolerance, boost;
    bool is_cholesky, boosts;
};

// Each column of x is a system. The three diagonals have the same steps.
struct tridiagonal {
    const void *lower, *middle, *upper;
    int64_t row_step, system_step;
    struct dense x;
    void *factors;  // Two for each element of x.
};
