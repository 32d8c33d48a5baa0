#include "caches.h"

#include "settings.h"

void attach_caches(struct group *group) {
    const struct dispatch *dispatch = group->dispatch;
    struct caches *caches = group->caches = group->caches ?: allocate(sizeof *caches);
    if (caches->launch != dispatch->serial)
        memset(caches->holders, 0, sizeof caches->holders);
    caches->launch = dispatch->serial;
    caches->writes_back = settings.strict && has_many_l2_caches(dispatch->launch.target);
    for (unsigned i = 0; i < group->wave_count; i++) {
        group->waves[i]->caches = caches;
        group->waves[i]->near_cache = spans_two_units(dispatch) && i % 2 ? OTHER_NEAR_CACHE : NEAR_CACHE;
    }
}

void invalidate_caches(struct wave *wave, u8 which) {
    u8 kept = ~as_holders(wave, which), *holders = wave->caches->holders;
    for (unsigned i = 0; i < CACHE_LINES; i++)
        holders[i] &= kept;
}

static struct dirty_line *dirty_slot(struct caches *caches, const u8 *at) {
    return &caches->dirty[(uintptr_t)at / LINE_BYTES % DIRTY_LINES];
}

// Each run of bytes goes in one piece, so that a 64-bit value does not tear.
static void clean(struct dirty_line *line) {
    while (line->written) {
        unsigned first = __builtin_ctzll(line->written);
        unsigned count = __builtin_ctzg(~(line->written >> first), LINE_BYTES);
        memcpy(line->start + first, line->bytes + first, count);
        line->written &= first + count < LINE_BYTES ? UINT64_MAX << (first + count) : 0;
    }
}

void write_back_line(struct caches *caches, const u8 *start) {
    struct dirty_line *line = dirty_slot(caches, start);
    if (line->start == start)
        clean(line);
}

void write_back_caches(struct caches *caches) {
    for (unsigned i = 0; caches->writes_back && i < DIRTY_LINES; i++)
        clean(&caches->dirty[i]);
}

void store_dirty(struct wave *wave, u8 *at, const void *bytes, unsigned size) {
    struct caches *caches = wave->caches;
    struct dirty_line *line = dirty_slot(caches, at);
    unsigned offset = (uintptr_t)at % LINE_BYTES, here = MIN(size, LINE_BYTES - offset);
    if (line->start != at - offset)
        clean(line);
    line->start = at - offset;
    line->written |= ((1ull << here) - 1) << offset;
    memcpy(line->bytes + offset, bytes, here);
    unsigned slot = line_slot(at, VECTOR_CACHES);
    if (caches->starts[slot] == line->start)
        caches->holders[slot] &= ~as_holders(wave, VECTOR_CACHES);
    if (here < size)
        store_dirty(wave, at + here, (const u8 *)bytes + here, size - here);
}

unsigned incoherence(const struct group *group) {
    const struct caches *caches = group->caches;
    for (unsigned i = 0; caches && i < DIRTY_LINES; i++)
        if (caches->dirty[i].written)
            return UNWRITTEN_STORE;
    for (unsigned i = 0; caches && i < CACHE_LINES; i++)
        if (caches->holders[i] && memcmp(caches->bytes[i], caches->starts[i], LINE_BYTES))
            return STALE_LINE;
    return 0;
}

// A store comes first: one thread's write-back, as it gives up, makes another's lines stale.
const char *describe_incoherence(unsigned bits) {
    return bits & UNWRITTEN_STORE ? "a store without cache bits has not been written back"
                                  : "a load without cache bits has left a stale line in a cache";
}
