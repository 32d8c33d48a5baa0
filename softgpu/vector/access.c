#include "access.h"

#include "settings.h"
#include "wave/counts.h"

static u8 *beyond_lds(struct wave *wave, const struct instruction *in, u32 address, u32 size,
                      struct access *access) {
    if (settings.strict)
        wave_fault(wave, in, FAULT_ADDRESS, address,
                   "illegal address: %u bytes at %#x in LDS, of which the block has %u bytes", size, address,
                   wave->group->lds_bytes);
    // The hardware reads zeros there, and drops writes.
    return memset(access->nowhere, 0, sizeof access->nowhere);
}

static _Noreturn void beyond_scratch(struct wave *wave, const struct instruction *in, u32 address, u32 size) {
    wave_fault(wave, in, FAULT_ADDRESS, address,
               "illegal address: %u bytes at %#x in scratch, of which a lane has %u bytes", size, address,
               wave->group->dispatch->scratch_bytes);
}

INLINE u32 lanes_beyond(const u32 *addresses, u32 size, u32 limit) {
    row beyond;
    EACH_LANE beyond[lane] = addresses[lane] > limit - size;
    return size > limit ? ALL_LANES : ballot(beyond);
}

INLINE u8 *lane_scratch(const struct wave *wave, unsigned lane) {
    return wave->scratch + (wave->half * LANES + lane) * wave->group->dispatch->scratch_bytes;
}

// The vector part of the address, if there is one, plus what all lanes share.
INLINE void narrow_addresses(const struct wave *wave, const struct instruction *in, u32 shared,
                             u32 *addresses) {
    const u32 *own = wave->vgpr[in->sources[ADDRESS].index];
    if (in->sources[ADDRESS].kind)
        EACH_LANE addresses[lane] = own[lane] + shared;
    else if (in->space == SPACE_LDS) // the "addtid" forms
        EACH_LANE addresses[lane] = (u16)wave->sgpr[SGPR_M0] + 4 * (wave->half * LANES + lane) + shared;
    else
        EACH_LANE addresses[lane] = shared;
}

INLINE void locate_in_lds(struct wave *wave, const struct instruction *in, i32 offset, u32 size,
                          struct access *restrict access) {
    row addresses;
    narrow_addresses(wave, in, offset, addresses);
    u8 *lds = wave->group->lds;
    EACH_LANE access->at[lane] = lds + addresses[lane];
    u32 limit = MIN(wave->group->lds_bytes, in->limited_by_m0 ? wave->sgpr[SGPR_M0] : UINT32_MAX);
    u32 beyond = access->active & lanes_beyond(addresses, size, limit);
    access->in_lds = access->active & ~beyond;
    EACH_LANE_IN(beyond) access->at[lane] = beyond_lds(wave, in, addresses[lane], size, access);
}

static void check_flat_scratch(struct wave *wave, const struct instruction *in) {
    if (sgpr_pair(wave, SGPR_FLAT_SCRATCH) != wave->group->dispatch->flat_scratch)
        wave_fault(wave, in, FAULT_ADDRESS, 0, "illegal address: the kernel has not set up flat scratch");
}

// The hardware interleaves the lanes of a scratch buffer, so its scalar offsets count a whole wave's bytes.
static u32 buffer_offset(struct wave *wave, const struct instruction *in) {
    const u32 *descriptor = &wave->sgpr[in->sources[BASE].index];
    u64 start = (descriptor[0] | (u64)(u16)descriptor[1] << 32) + scalar32(wave, &in->sources[BUFFER_OFFSET]);
    u64 offset = start - (SCRATCH_RING + WAVE_SCRATCH_OFFSET);
    if (offset > UINT32_MAX || offset % (4 * wave->size))
        wave_fault(wave, in, FAULT_ADDRESS, start,
                   "illegal address: a buffer at %#lx is not the wave's scratch", start);
    return offset / wave->size;
}

INLINE void locate_in_scratch(struct wave *wave, const struct instruction *in, i32 offset, u32 size,
                              struct access *restrict access) {
    if (in->space == SPACE_SCRATCH)
        check_flat_scratch(wave, in);
    u32 base = in->space == SPACE_BUFFER ? buffer_offset(wave, in) : scalar32(wave, &in->sources[BASE]);
    row addresses;
    narrow_addresses(wave, in, base + offset, addresses);
    EACH_LANE access->at[lane] = lane_scratch(wave, lane) + addresses[lane];
    access->in_scratch = access->active;
    EACH_LANE_IN(access->active & lanes_beyond(addresses, size, wave->group->dispatch->scratch_bytes))
    beyond_scratch(wave, in, addresses[lane], size);
}

// Serves the lanes whose flat address is in an aperture, and returns the others.
static u32 locate_in_apertures(struct wave *wave, const struct instruction *in, const u64 *addresses,
                               u32 size, struct access *access) {
    // The address without its offset chooses the space.
    const u32 *upper = wave->vgpr[in->sources[ADDRESS].index + 1];
    row is_lds, is_scratch;
    EACH_LANE {
        is_lds[lane] = upper[lane] == LDS_APERTURE;
        is_scratch[lane] = upper[lane] == SCRATCH_APERTURE;
    }
    access->in_lds = access->active & ballot(is_lds);
    access->in_scratch = access->active & ballot(is_scratch);
    EACH_LANE_IN(access->in_lds) {
        u32 address = addresses[lane];
        bool fits = (u64)address + size <= wave->group->lds_bytes;
        access->at[lane] = fits ? wave->group->lds + address : beyond_lds(wave, in, address, size, access);
    }
    if (access->in_scratch)
        check_flat_scratch(wave, in);
    EACH_LANE_IN(access->in_scratch) {
        u32 address = addresses[lane];
        if ((u64)address + size > wave->group->dispatch->scratch_bytes)
            beyond_scratch(wave, in, address, size);
        access->at[lane] = lane_scratch(wave, lane) + address;
    }
    u32 others = access->active & ~access->in_lds;
    wave->spaces_touched |= !!access->in_lds << SPACE_LDS | !!others << SPACE_GLOBAL;
    return others & ~access->in_scratch;
}

INLINE void locate_in_regions(struct wave *wave, const struct instruction *in, const u64 *addresses,
                              u32 wanted, u32 size, bool writes, struct access *restrict access) {
    for (bool first = wanted == access->active; wanted; first = false) {
        const struct region *region = region_for(wave, in, addresses[__builtin_ctz(wanted)], size, writes);
        u64 start = region->start, last = (writes ? region->size : region->readable_size) - size;
        u8 *bytes = region->bytes;
        row inside;
        EACH_LANE inside[lane] = addresses[lane] - start <= last;
        u32 served = wanted & ballot(inside);
        if (LIKELY(first))
            EACH_LANE access->at[lane] = bytes + (addresses[lane] - start);
        else
            EACH_LANE_IN(served) access->at[lane] = bytes + (addresses[lane] - start);
        *(region->across_pcie ? &access->across_pcie : &access->in_device) |= served;
        wanted &= ~served;
    }
}

static bool is_scratch_buffer(const struct wave *wave, const struct instruction *in) {
    const u32 *descriptor = &wave->sgpr[in->sources[BASE].index];
    return descriptor[1] & BUFFER_SWIZZLED && descriptor[3] & BUFFER_ADDS_LANE;
}

// A raw buffer is a range of bytes. Beyond it, loads give zeros and stores are dropped.
static void locate_in_raw_buffer(struct wave *wave, const struct instruction *in, i32 offset, u32 size,
                                 bool writes, struct access *access) {
    enum { CHECKS_BYTES = 3 };
    const u32 *descriptor = &wave->sgpr[in->sources[BASE].index];
    if (is_gcn(wave_target(wave)) || descriptor[1] >> 16 || descriptor[3] & BUFFER_ADDS_LANE ||
        field(descriptor[3], 28, 2) != CHECKS_BYTES)
        wave_fault(wave, in, FAULT_INSTRUCTION, in->address,
                   "the software GPU has no buffers but scratch and RDNA's raw ones");
    u64 start = descriptor[0] | (u64)descriptor[1] << 32;
    u64 shared = (u64)scalar32(wave, &in->sources[BUFFER_OFFSET]) + offset;
    const u32 *own = wave->vgpr[in->sources[ADDRESS].index];
    wide_row addresses;
    row fits;
    EACH_LANE {
        u64 place = shared + (in->sources[ADDRESS].kind ? own[lane] : 0);
        fits[lane] = place + size <= descriptor[2];
        addresses[lane] = start + place;
    }
    u32 inside = access->active & ballot(fits);
    locate_in_regions(wave, in, addresses, inside, size, writes, access);
    memset(access->nowhere, 0, sizeof access->nowhere);
    EACH_LANE_IN(access->active & ~inside) access->at[lane] = (u8 *)access->nowhere;
    if (settings.count)
        count_lines(addresses, inside, size);
}

void locate(struct wave *wave, const struct instruction *in, i32 offset, u32 size, bool writes,
            struct access *access) {
    access->active = active_lanes(wave);
    access->in_lds = access->in_scratch = access->in_device = access->across_pcie = 0;
    if (in->space == SPACE_LDS)
        return locate_in_lds(wave, in, offset, size, access);
    if (UNLIKELY(in->space == SPACE_BUFFER) && !is_scratch_buffer(wave, in))
        return locate_in_raw_buffer(wave, in, offset, size, writes, access);
    if (in->space == SPACE_SCRATCH || in->space == SPACE_BUFFER)
        return locate_in_scratch(wave, in, offset, size, access);

    const row *own = &wave->vgpr[in->sources[ADDRESS].index];
    u64 shared = scalar64(wave, &in->sources[BASE]) + offset;
    wide_row addresses;
    if (in->sources[BASE].kind)
        EACH_LANE addresses[lane] = shared + own[0][lane];
    else
        EACH_LANE addresses[lane] = shared + (own[0][lane] | (u64)own[1][lane] << 32);
    u32 wanted =
        in->space == SPACE_FLAT ? locate_in_apertures(wave, in, addresses, size, access) : access->active;
    locate_in_regions(wave, in, addresses, wanted, size, writes, access);
    if (UNLIKELY(settings.count))
        count_lines(addresses, wanted, size);
}
