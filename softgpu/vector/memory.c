// Loads and stores in every space. They may be misaligned, as on a GPU that ROCm has set up.
#include "access.h"
#include "checks/caches.h"
#include "checks/races.h"
#include "checks/weak_memory.h"

#define MAX_WORDS 4

typedef u64 misaligned_u64 __attribute__((aligned(1)));

enum { SIGNED = 1 }; // a small load's parameter

// Room for all that one load reads, in whole lines.
#define COPY_BYTES (LANES * 4 * MAX_WORDS + LINE_BYTES)

// Points the lanes in device memory at a copy of what the wave's caches hold for them.
INLINE void read_through_caches(struct wave *wave, const struct instruction *in,
                                struct access *restrict access, u32 size, u8 *restrict copy) {
    struct caches *caches = wave->caches;
    u8 holders = as_holders(wave, VECTOR_CACHES & ~in->caches);
    if (UNLIKELY(in->caches))
        EACH_LANE_IN(access->in_device) pass_caches(wave, access->at[lane], size, in->caches);
    if (!holders)
        return;
    if (access->in_device == ALL_LANES && is_contiguous(access, size)) {
        u8 *first = copy_cached_lines(caches, access->at[0], LANES * size, holders, copy);
        EACH_LANE access->at[lane] = first + lane * size;
        return;
    }
    const u8 *start = NULL, *line = NULL;
    EACH_LANE_IN(access->in_device) {
        const u8 *at = access->at[lane];
        if (line_start(at) != start)
            line = cached_line(caches, start = line_start(at), holders);
        if (LIKELY(at + size <= start + LINE_BYTES))
            access->at[lane] = memcpy(copy + lane * size, line + (at - start), size);
        else
            pass_caches(wave, at, size, VECTOR_CACHES), start = NULL;
    }
}

static void before_load(struct wave *wave, const struct instruction *in, const struct access *access,
                        u32 size) {
    bool is_noted = wave->group->is_watched && wants_lanes(wave, in);
    EACH_LANE_IN(is_noted || wave->weak_memory ? sharing_lanes(access) : 0) {
        bool in_lds = access->in_lds >> lane & 1;
        if (wave->weak_memory)
            before_reading(wave, in_lds, access->at[lane], size);
        if (is_noted && access->at[lane] != (u8 *)access->nowhere)
            note_read(wave, in, in_lds, access->at[lane], size);
    }
}

INLINE void lane_words_of(const row *values, unsigned lane, u32 size, u32 *words) {
    for (unsigned i = 0; 4 * i < size; i++)
        words[i] = values[i][lane];
}

static void note_store(struct wave *wave, const struct instruction *in, const struct access *access, u32 size,
                       const row *values) {
    EACH_LANE_IN(sharing_lanes(access)) {
        u32 words[MAX_WORDS];
        lane_words_of(values, lane, size, words);
        if (access->at[lane] != (u8 *)access->nowhere)
            note_write(wave, in, access->in_lds >> lane & 1, access->at[lane], words, size);
    }
}

// Takes the stores that are not to reach memory yet, and returns their lanes.
static u32 hold_stores(struct wave *wave, const struct instruction *in, const struct access *access, u32 size,
                       const row *values) {
    u32 dirty = wave->caches->writes_back && !in->caches ? access->in_device : 0, weak = 0;
    if (wave->weak_memory) {
        weak = spans_two_units(wave->group->dispatch) ? sharing_lanes(access) : access->in_lds;
        if (in->space != SPACE_LDS)
            count_access(wave, false);
        if (in->space == SPACE_LDS || in->space == SPACE_FLAT)
            count_access(wave, true);
    }
    EACH_LANE_IN(dirty | weak) {
        u32 words[MAX_WORDS];
        lane_words_of(values, lane, size, words);
        if (dirty >> lane & 1)
            store_dirty(wave, access->at[lane], words, size);
        else if (access->at[lane] != (u8 *)access->nowhere)
            weak_store(wave, access->in_lds >> lane & 1, access->at[lane], words, size);
    }
    return dirty | weak;
}

INLINE void load_lane(const u8 *at, u32 size, row *results, unsigned lane) {
    u32 words[MAX_WORDS] = {};
    memcpy(words, at, size); // in one piece, so that a 64-bit value cannot tear
    for (unsigned i = 0; 4 * i < size; i++)
        results[i][lane] = words[i];
}

INLINE void store_lane(u8 *at, u32 size, const row *values, unsigned lane) {
    if (size == 8) {
        u64 whole = values[0][lane] | (u64)values[1][lane] << 32;
        *(volatile misaligned_u64 *)at = whole;
        return;
    }
    for (unsigned i = 0; 4 * i < size; i++)
        memcpy(at + 4 * i, &values[i][lane], MIN(size, 4));
}

// Fills the active lanes of `results`, extending with zeros what is smaller than a word.
INLINE void load(struct wave *wave, const struct instruction *in, i32 offset, u32 size,
                 row *restrict results) {
    struct access access;
    locate(wave, in, offset, size, false, &access);
    if (in->coherent) {
        wave->polls++;
        wave->polls_host |= access.across_pcie;
    }
    if (UNLIKELY(wave->weak_memory || wave->group->is_watched))
        before_load(wave, in, &access, size);
    u8 copy[COPY_BYTES] __attribute__((aligned(LINE_BYTES)));
    if (wave->caches && access.in_device)
        read_through_caches(wave, in, &access, size, copy);
    if (access.active != ALL_LANES)
        EACH_LANE_IN(access.active) load_lane(access.at[lane], size, results, lane);
    else if (is_contiguous(&access, size))
        EACH_LANE load_lane(access.at[0] + lane * size, size, results, lane);
    else
#pragma clang loop vectorize(disable) unroll_count(4)
        EACH_LANE load_lane(access.at[lane], size, results, lane);
}

INLINE void store(struct wave *wave, const struct instruction *in, i32 offset, u32 size,
                  const row *restrict values) {
    struct access access;
    locate(wave, in, offset, size, true, &access);
    if (UNLIKELY(wave->group->is_watched) && wants_lanes(wave, in))
        note_store(wave, in, &access, size, values);
    u32 direct = access.active;
    if (wave->caches && UNLIKELY(wave->weak_memory || wave->caches->writes_back))
        direct &= ~hold_stores(wave, in, &access, size, values);
    u32 past_caches = wave->caches ? direct & access.in_device : 0;
    if (direct == ALL_LANES && is_contiguous(&access, size)) {
        if (past_caches)
            pass_caches(wave, access.at[0], LANES * size, VECTOR_CACHES);
        EACH_LANE store_lane(access.at[0] + lane * size, size, values, lane);
    } else {
        EACH_LANE_IN(past_caches) pass_caches(wave, access.at[lane], size, VECTOR_CACHES);
        EACH_LANE_IN(direct) store_lane(access.at[lane], size, values, lane);
    }
}

// Each word of an access has its own check against the end of a buffer.
static __attribute__((noinline)) void load_each_word(struct wave *wave, const struct instruction *in,
                                                     u32 size, row *results) {
    for (unsigned i = 0; i < size / 4; i++)
        load(wave, in, in->immediate + 4 * i, 4, results + i);
}

static __attribute__((noinline)) void store_each_word(struct wave *wave, const struct instruction *in,
                                                      u32 size) {
    for (unsigned i = 0; i < size / 4; i++)
        store(wave, in, in->immediate + 4 * i, 4, &wave->vgpr[in->sources[DATA].index + i]);
}

INLINE void load_words(struct wave *wave, const struct instruction *in, u32 size, bool twice) {
    row results[MAX_WORDS];
    if (size > 4 && UNLIKELY(in->space == SPACE_BUFFER))
        load_each_word(wave, in, size, results);
    else
        load(wave, in, in->immediate, size, results);
    if (twice)
        load(wave, in, in->second_offset, size, results + size / 4);
    for (unsigned i = 0; i < size / 4 << twice; i++)
        write_lanes(wave->vgpr[in->result.index + i], results[i], active_lanes(wave));
}

INLINE void store_words(struct wave *wave, const struct instruction *in, u32 size, bool twice) {
    if (size > 4 && UNLIKELY(in->space == SPACE_BUFFER))
        return store_each_word(wave, in, size);
    store(wave, in, in->immediate, size, &wave->vgpr[in->sources[DATA].index]);
    if (twice)
        store(wave, in, in->second_offset, size, &wave->vgpr[in->sources[SECOND_DATA].index]);
}

#define WORD_ACCESSES(suffix, size, twice)                                                                   \
    HANDLER(load_##suffix) { load_words(wave, in, size, twice); }                                            \
    HANDLER(store_##suffix) { store_words(wave, in, size, twice); }
WORD_ACCESSES(32, 4, false)
WORD_ACCESSES(64, 8, false)
WORD_ACCESSES(96, 12, false)
WORD_ACCESSES(128, 16, false)
WORD_ACCESSES(two_32, 4, true)
WORD_ACCESSES(two_64, 8, true)

#define SMALL_ACCESSES(bits)                                                                                 \
    HANDLER(load_##bits) {                                                                                   \
        row results;                                                                                         \
        load(wave, in, in->immediate, bits / 8, &results);                                                   \
        if (in->operation->parameter == SIGNED)                                                              \
            EACH_LANE results[lane] = (i##bits)results[lane];                                                \
        write_result(wave, in, sizeof(u32), results);                                                        \
    }                                                                                                        \
    HANDLER(store_##bits) {                                                                                  \
        SOURCE(u32, values, DATA);                                                                           \
        store(wave, in, in->immediate, bits / 8, (const row *)values);                                       \
    }
SMALL_ACCESSES(8)
SMALL_ACCESSES(16)

const struct operation VARIANT(memory_operations)[] = {
    {"load_u8", load_8, B32, {B32}},
    {"load_i8", load_8, B32, {B32}, .parameter = SIGNED},
    {"load_u16", load_16, B32, {B32}},
    {"load_i16", load_16, B32, {B32}, .parameter = SIGNED},
    {"load_b32", load_32, B32, {B32}},
    {"load_b64", load_64, B64, {B32}},
    {"load_b96", load_96, B96, {B32}},
    {"load_b128", load_128, B128, {B32}},
    {"load_d16_u8", load_8, U16, {B32}},
    {"load_d16_i8", load_8, U16, {B32}, .parameter = SIGNED},
    {"load_d16_b16", load_16, U16, {B32}},
    {"load_d16_hi_u8", load_8, U16, {B32}, HIGH_HALF},
    {"load_d16_hi_i8", load_8, U16, {B32}, HIGH_HALF, .parameter = SIGNED},
    {"load_d16_hi_b16", load_16, U16, {B32}, HIGH_HALF},
    {"load_2addr_b32", load_two_32, B64, {B32}, TWO_ADDRESSES, .parameter = 4},
    {"load_2addr_b64", load_two_64, B128, {B32}, TWO_ADDRESSES, .parameter = 8},
    {"ds_load_addtid_b32", load_32, B32},

    {"store_b8", store_8, NONE, {B32, U16}},
    {"store_b16", store_16, NONE, {B32, U16}},
    {"store_b32", store_32, NONE, {B32, B32}},
    {"store_b64", store_64, NONE, {B32, B64}},
    {"store_b96", store_96, NONE, {B32, B96}},
    {"store_b128", store_128, NONE, {B32, B128}},
    {"store_d16_hi_b8", store_8, NONE, {B32, U16}, HIGH_HALF},
    {"store_d16_hi_b16", store_16, NONE, {B32, U16}, HIGH_HALF},
    {"store_2addr_b32", store_two_32, NONE, {B32, B32, B32}, TWO_ADDRESSES, .parameter = 4},
    {"store_2addr_b64", store_two_64, NONE, {B32, B64, B64}, TWO_ADDRESSES, .parameter = 8},
    {"ds_store_addtid_b32", store_32, NONE, {NONE, B32}},
    {},
};
