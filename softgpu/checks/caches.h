// The caches that are not coherent between compute units, as LLVM's memory model describes them. A load that
// finds its line gets what was there when the line was fetched, so a missing bit or invalidation shows.
#pragma once

#include "wave/wave.h"

#define LINE_BYTES 64
#define VECTOR_LINES 64 // one page, since higher bits of an address differ from run to run
#define SCALAR_LINES 16
#define CACHE_LINES (VECTOR_LINES + SCALAR_LINES)
#define DIRTY_LINES 16

// In workgroup-processor mode a group's waves are spread over two compute units, each with a near cache.
enum { OTHER_NEAR_CACHE = SCALAR_CACHE << 1 };

struct dirty_line {
    u8 *start;
    u64 written; // a bit for each byte
    u8 bytes[LINE_BYTES];
};

// A group's caches. The next group of the same launch inherits them, as it would its compute unit.
// The vector caches share one copy of a line, which can only make a load fresher than on a card.
struct caches {
    u8 bytes[CACHE_LINES][LINE_BYTES];
    const u8 *starts[CACHE_LINES];
    u8 holders[CACHE_LINES];
    u64 launch;
    bool writes_back; // CDNA3's dies each have an L2, which keeps plain stores to itself
    struct dirty_line dirty[DIRTY_LINES];
};

void attach_caches(struct group *group);

// What a fence does, to the caches that the wave reads through.
void invalidate_caches(struct wave *wave, u8 which);
void write_back_caches(struct caches *caches);

void write_back_line(struct caches *caches, const u8 *start);
void store_dirty(struct wave *wave, u8 *at, const void *bytes, unsigned size);

// What keeps the group from seeing memory as it is, or others from seeing its stores, as bits.
enum { STALE_LINE = 1, UNWRITTEN_STORE = 2 };
unsigned incoherence(const struct group *group);
const char *describe_incoherence(unsigned bits);

INLINE const u8 *line_start(const u8 *at) { return at - (uintptr_t)at % LINE_BYTES; }

INLINE unsigned line_slot(const u8 *at, u8 holders) {
    uintptr_t number = (uintptr_t)at / LINE_BYTES;
    return holders == SCALAR_CACHE ? VECTOR_LINES + number % SCALAR_LINES : number % VECTOR_LINES;
}

INLINE u8 as_holders(const struct wave *wave, u8 which) {
    return (which & ~NEAR_CACHE) | (which & NEAR_CACHE ? wave->near_cache : 0);
}

INLINE void evict_line(struct caches *caches, const u8 *start, u8 holders) {
    unsigned slot = line_slot(start, holders);
    if (caches->starts[slot] == start)
        caches->holders[slot] &= ~holders;
    if (UNLIKELY(caches->writes_back))
        write_back_line(caches, start);
}

// Before an access that goes to memory itself. Later loads of the wave must not return anything older.
INLINE void pass_caches(struct wave *wave, const u8 *at, unsigned size, u8 which) {
    for (const u8 *start = line_start(at); start < at + size; start += LINE_BYTES)
        evict_line(wave->caches, start, as_holders(wave, which));
}

// The line as `holders` have it. The bytes last until the next call.
INLINE const u8 *cached_line(struct caches *caches, const u8 *start, u8 holders) {
    unsigned slot = line_slot(start, holders);
    u8 held = caches->starts[slot] == start ? caches->holders[slot] : 0;
    if (held & holders) {
        caches->holders[slot] = held | (holders & ~FAR_CACHE);
    } else {
        if (UNLIKELY(caches->writes_back))
            write_back_line(caches, start);
        memcpy(caches->bytes[slot], start, LINE_BYTES);
        caches->starts[slot] = start;
        caches->holders[slot] = held | holders;
    }
    return caches->bytes[slot];
}

// Copies the whole lines that hold `size` bytes at `at`, and returns where those bytes are in the copy.
INLINE u8 *copy_cached_lines(struct caches *caches, const u8 *at, unsigned size, u8 holders, u8 *copy) {
    const u8 *first = line_start(at);
    for (const u8 *start = first; start < at + size; start += LINE_BYTES)
        memcpy(copy + (start - first), cached_line(caches, start, holders), LINE_BYTES);
    return copy + (at - first);
}
