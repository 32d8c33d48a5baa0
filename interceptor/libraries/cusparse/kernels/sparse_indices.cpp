// Work that no type of value changes: conversions of indices, moves, prefix sums and a stable merge sort.
#include "views.h"

INLINE int64_t derived(const derivation &d, int64_t i) {
    const record *records = in_global_memory<record>(d.records);
    switch (d.kind) {
    case STRIDED_COPY: return get(d.from, i * d.stride);
    case FIRST_ENTRIES: return first_entry(d.a, i);
    case ROWS_OF_ENTRIES: return row_of(d.a, i);
    case LENGTHS_OF_ROWS: return get(d.a.offsets, get(d.from, i) + 1) - get(d.a.offsets, get(d.from, i));
    default: return !i || records[i - 1].key != records[i].key;
    }
}

KERNEL redwarp_sparse_derive_i64(const derivation d) {
    FOR_EACH_INDEX(i, x, d.count)
        set(d.to, i, derived(d, i));
}

template <class Bits>
INLINE void move_if_size(const move &m, int64_t to, int64_t from) {
    if (m.size == sizeof(Bits))
        in_global_memory<Bits>(m.to)[to] = from < 0 ? Bits{} : in_global_memory<Bits>(m.from)[from];
}

KERNEL redwarp_sparse_move_i64(const move m) {
    FOR_EACH_INDEX(i, x, m.count) {
        int64_t to = get(m.to_places, i), from = get(m.from_places, i);
        move_if_size<uint8_t>(m, to, from);
        move_if_size<uint16_t>(m, to, from);
        move_if_size<uint32_t>(m, to, from);
        move_if_size<uint64_t>(m, to, from);
        move_if_size<Complex<uint64_t>>(m, to, from);
    }
}

struct Sums {
    int64_t before, all;
};

// Of the values of the block's threads.
INLINE Sums sums_of(int64_t value) {
    SHARED_ARRAY(int64_t, shared, BLOCK_THREADS);
    int64_t sum = shared[THREAD(x)] = value;
    for (int distance = 1; distance < BLOCK_THREADS; distance *= 2) {
        __syncthreads();
        if (THREAD(x) >= distance)
            sum += shared[THREAD(x) - distance];
        __syncthreads();
        shared[THREAD(x)] = sum;
    }
    __syncthreads();
    int64_t all = shared[BLOCK_THREADS - 1];
    __syncthreads();
    return {sum - value, all};
}

KERNEL redwarp_sparse_scan_i64(const scan s) {
    int64_t *totals = in_global_memory<int64_t>(s.totals);
    int64_t first = BLOCK(x) * s.chunk, end = lesser(first + s.chunk, s.count), own = 0;
    if (s.finds_totals)
        for (int64_t i = first + THREAD(x); i < end; i += BLOCK_THREADS)
            own += get(s.from, i);
    else if (THREAD(x) < BLOCK(x))
        own = totals[THREAD(x)];
    int64_t carry = sums_of(own).all;
    if (s.finds_totals) {
        if (!THREAD(x))
            totals[BLOCK(x)] = carry;
        return;
    }
    for (; first < end; first += BLOCK_THREADS) {
        int64_t i = first + THREAD(x);
        Sums sums = sums_of(i < end ? get(s.from, i) : 0);
        if (i < end)
            set(s.to, i, carry + sums.before);
        carry += sums.all;
    }
    if (end == s.count && !THREAD(x))
        set(s.to, end, carry);
}

KERNEL redwarp_sparse_list_i64(const listing l) {
    FOR_EACH_INDEX(i, x, l.count) {
        int64_t entry = i, source;
        uint64_t column;
        if (l.first_products.data) {
            entry = count_while(l.a.entries, [&](int64_t e) { return get(l.first_products, e + 1) <= i; });
            int64_t other = get(l.b.offsets, get(l.a.columns, entry)) + i - get(l.first_products, entry);
            column = get(l.b.columns, other), source = entry << FACTOR_BITS | other;
        } else {
            column = get(l.a.columns, i), source = get(l.sources, i) + l.first_source;
        }
        uint64_t row = row_of(l.a, entry);
        uint64_t key = l.by_columns ? column << l.shift | row : row << l.shift | column;
        in_global_memory<record>(l.records)[i] = {key, source};
    }
}

// A record's new place is its own in its run, plus the number that the other run has before it.
template <class Index>
INLINE void merge_record(const record *from, record *to, Index i, Index run, Index count) {
    record own = from[i];
    Index pair = i & ~(2 * run - 1), other = (i & ~(run - 1)) ^ run;
    Index length = other < count ? lesser(run, count - other) : 0, before = 0;
    // Of equal keys, those of the left run come first.
    uint64_t limit = own.key + (other < i);
    auto precedes = [&](Index j) { return from[other + j].key < limit; };
    // Rows are usually in order already, and then the other run's ends decide.
    if (length && precedes(0))
        before = precedes(length - 1) ? length : count_while(length, precedes);
    to[pair + (i & (run - 1)) + before] = own;
}

// Sorts each tile in place.
KERNEL redwarp_sparse_sort_tiles_i64(const merge m) {
    SHARED_ARRAY(record, shared, 2 * SORT_TILE);
    for (int64_t first = int64_t(BLOCK(x)) * SORT_TILE; first < m.count; first += BLOCKS(x) * SORT_TILE) {
        record *tile = in_global_memory<record>(m.to) + first;
        int count = lesser(SORT_TILE, m.count - first), side = 0;
        for (int i = THREAD(x); i < count; i += BLOCK_THREADS)
            shared[i] = tile[i];
        __syncthreads();
        for (int run = 1; run < count; run *= 2, side ^= SORT_TILE) {
            for (int i = THREAD(x); i < count; i += BLOCK_THREADS)
                merge_record(shared + side, shared + (side ^ SORT_TILE), i, run, count);
            __syncthreads();
        }
        for (int i = THREAD(x); i < count; i += BLOCK_THREADS)
            tile[i] = shared[side + i];
        __syncthreads();
    }
}

KERNEL redwarp_sparse_merge_i64(const merge m) {
    FOR_EACH_INDEX(i, x, m.count)
        merge_record(in_global_memory<record>(m.from), in_global_memory<record>(m.to), i, m.run, m.count);
}

KERNEL redwarp_sparse_unpack_i64(const unpacking u) {
    const record *records = in_global_memory<record>(u.records);
    FOR_EACH_INDEX(row, x, u.result.offsets.data ? u.result.m + 1 : 0) {
        auto is_above = [&](int64_t i) { return int64_t(records[i].key >> u.shift) < row; };
        set(u.result.offsets, row, get(u.positions, count_while(u.count, is_above)));
    }
    FOR_EACH_INDEX(i, x, u.count) {
        int64_t entry = get(u.positions, i);
        if (entry == get(u.positions, i + 1))
            continue;
        set(u.result.rows, entry, records[i].key >> u.shift);
        set(u.result.columns, entry, records[i].key & ((uint64_t(1) << u.shift) - 1));
        set(u.sources, entry, records[i].source);
    }
}
