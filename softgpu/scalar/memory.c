// Scalar loads.
#include "checks/caches.h"
#include "checks/races.h"
#include "tables.h"

INLINE void load(struct wave *wave, const struct instruction *in, unsigned bytes) {
    // The hardware ignores the bits of a scalar address that would misalign it within a word.
    u64 address = scalar64(wave, &in->sources[0]) + scalar32(wave, &in->sources[1]) + in->immediate;
    address &= -(u64)MIN(bytes, 4);
    const struct region *region = region_for(wave, in, address, bytes, false);
    const u8 *at = region->bytes + (address - region->start);
    if (UNLIKELY(wave->group->is_watched) && wants_lanes(wave, in))
        note_read(wave, in, false, at, bytes);
    u8 copy[2 * LINE_BYTES];
    if (wave->caches && in->caches)
        pass_caches(wave, at, bytes, in->caches);
    else if (wave->caches && !region->across_pcie)
        at = copy_cached_lines(wave->caches, at, bytes, SCALAR_CACHE, copy);
    memcpy(&wave->sgpr[in->result.index], at, bytes);
}

#define LOAD(bits)                                                                                           \
    static void load##bits(struct wave *wave, const struct instruction *in) { load(wave, in, bits / 8); }
LOAD(32)
LOAD(64)
LOAD(96)
LOAD(128)
LOAD(256)
LOAD(512)

#define SMALL_LOAD(type)                                                                                     \
    static void load_##type(struct wave *wave, const struct instruction *in) {                               \
        load(wave, in, sizeof(type));                                                                        \
        wave->sgpr[in->result.index] = (type)wave->sgpr[in->result.index];                                   \
    }
SMALL_LOAD(u8)
SMALL_LOAD(i8)
SMALL_LOAD(u16)
SMALL_LOAD(i16)

const struct operation scalar_memory_operations[] = {
    {"s_load_u8", load_u8, B32, {B64, B32}, OUT_OF_ORDER},
    {"s_load_i8", load_i8, B32, {B64, B32}, OUT_OF_ORDER},
    {"s_load_u16", load_u16, B32, {B64, B32}, OUT_OF_ORDER},
    {"s_load_i16", load_i16, B32, {B64, B32}, OUT_OF_ORDER},
    {"s_load_b32", load32, B32, {B64, B32}, OUT_OF_ORDER},
    {"s_load_b64", load64, B64, {B64, B32}, OUT_OF_ORDER},
    {"s_load_b96", load96, B96, {B64, B32}, OUT_OF_ORDER},
    {"s_load_b128", load128, B128, {B64, B32}, OUT_OF_ORDER},
    {"s_load_b256", load256, B256, {B64, B32}, OUT_OF_ORDER},
    {"s_load_b512", load512, B512, {B64, B32}, OUT_OF_ORDER},
    {},
};
