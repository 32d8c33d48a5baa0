/* Device malloc and free.
 *
 * The heap is a row of granules and a bitmap of those in use, so freed neighbours merge by themselves.
 * A thread takes a run of bits with atomic ORs, and gives them back if it meets another's. Nobody waits for
 * anybody, which a lane must not do: the lane that it waits for may be in its own wave.
 */
#include "runtime.h"

enum { GRANULE = 32, HEADER = 16, WORD_BITS = 64 };

struct heap {
    uint64_t cursor; /* Where to look first. It spreads concurrent threads out, and free pulls it back. */
    uint64_t unused;
    uint64_t in_use[];
};

struct layout {
    GLOBAL struct heap *heap;
    GLOBAL uint8_t *granules;
    uint64_t count;
};

static inline struct layout layout_of(TRAILER trailer) {
    GLOBAL uint8_t *base = trailer->runtime->heap;
    uint64_t size = trailer->runtime->heap_size;
    uint64_t bookkeeping = GRANULE + size / GRANULE / 8; /* The size is a multiple of 64 KiB. */
    return (struct layout){(GLOBAL struct heap *)base, base + bookkeeping, (size - bookkeeping) / GRANULE};
}

/* The bits of the granules from `first` up to `end` that share a word with `first`. */
static inline uint64_t mask_of(uint64_t first, uint64_t end) {
    uint64_t bits = end - first < WORD_BITS ? ((uint64_t)1 << (end - first)) - 1 : ~(uint64_t)0;
    return bits << first % WORD_BITS;
}

static inline uint64_t next_word(uint64_t granule) { return (granule | (WORD_BITS - 1)) + 1; }

/* The first granule from `first` up to `end` whose bit is `in_use`, or `end`. */
static inline uint64_t find(GLOBAL struct heap *heap, uint64_t first, uint64_t end, int in_use) {
    for (; first < end; first = next_word(first)) {
        uint64_t word = __atomic_load_n(&heap->in_use[first / WORD_BITS], __ATOMIC_RELAXED);
        uint64_t found = (in_use ? word : ~word) & mask_of(first, end);
        if (found)
            return first - first % WORD_BITS + __builtin_ctzll(found);
    }
    return end;
}

static inline void release(GLOBAL struct heap *heap, uint64_t first, uint64_t end) {
    for (; first < end; first = next_word(first))
        __atomic_fetch_and(&heap->in_use[first / WORD_BITS], ~mask_of(first, end), __ATOMIC_RELEASE);
}

static inline int take(GLOBAL struct heap *heap, uint64_t first, uint64_t end) {
    for (uint64_t at = first; at < end; at = next_word(at)) {
        GLOBAL uint64_t *word = &heap->in_use[at / WORD_BITS];
        uint64_t mask = mask_of(at, end);
        uint64_t taken_already = __atomic_fetch_or(word, mask, __ATOMIC_ACQUIRE) & mask;
        if (taken_already) {
            __atomic_fetch_and(word, ~(mask & ~taken_already), __ATOMIC_RELAXED);
            release(heap, first, at);
            return 0;
        }
    }
    return 1;
}

/* Takes the first free run of `length` granules from `first` on. Gives its start, or the layout's count. */
static inline uint64_t take_run(struct layout layout, uint64_t first, uint64_t length) {
    for (;;) {
        first = find(layout.heap, first, layout.count, 0);
        if (first + length > layout.count)
            return layout.count;
        uint64_t obstacle = find(layout.heap, first, first + length, 1);
        if (obstacle < first + length)
            first = obstacle + 1;
        else if (take(layout.heap, first, first + length))
            return first;
    }
}

void *redwarp_malloc(TRAILER trailer, unsigned long size) {
    struct layout layout = layout_of(trailer);
    if (size == 0 || size > layout.count * GRANULE - HEADER)
        return 0;
    uint64_t length = (size + HEADER + GRANULE - 1) / GRANULE;
    uint64_t from = __atomic_fetch_add(&layout.heap->cursor, length, __ATOMIC_RELAXED);
    for (;; from = 0) {
        uint64_t first = take_run(layout, from, length);
        if (first < layout.count) {
            __atomic_fetch_max(&layout.heap->cursor, first + length, __ATOMIC_RELAXED);
            GLOBAL uint8_t *block = layout.granules + first * GRANULE;
            *(GLOBAL uint64_t *)block = length;
            return (void *)(block + HEADER);
        }
        if (from == 0)
            return 0;
    }
}

void redwarp_free(TRAILER trailer, void *pointer) {
    if (!pointer)
        return;
    struct layout layout = layout_of(trailer);
    uint64_t offset = (uint64_t)pointer - HEADER - (uint64_t)layout.granules;
    uint64_t first = offset / GRANULE;
    int is_block = offset % GRANULE == 0 && first < layout.count;
    GLOBAL uint64_t *header = (GLOBAL uint64_t *)(layout.granules + offset);
    uint64_t length = is_block ? *header : 0;
    if (length == 0 || length > layout.count - first) {
        stop(trailer, STOP_TRAP); /* Not from malloc, or freed twice. */
        return;
    }
    *header = 0;
    release(layout.heap, first, first + length);
    __atomic_fetch_min(&layout.heap->cursor, first, __ATOMIC_RELAXED);
}
