// Starts a group's waves in the state that the kernel's descriptor asks of the hardware.
#include "group.h"

#include <stdlib.h>

#include "checks/caches.h"
#include "checks/races.h"
#include "checks/strict.h"
#include "checks/weak_memory.h"
#include "settings.h"
#include "spares.h"
#include "wave/cycles.h"

static void reserve(u8 **memory, size_t capacity, size_t bytes) {
    if (bytes > capacity) {
        free(*memory);
        *memory = allocate(bytes);
    }
}

static void set_user_sgprs(struct wave *wave, const struct dispatch *dispatch) {
    const struct launch *launch = &dispatch->launch;
    u64 flat_scratch =
        launch->target->major > 8 ? SCRATCH_RING : (u64)dispatch->scratch_bytes << 32 | (u32)SCRATCH_RING;
    // In the order of the descriptor's bits.
    const struct {
        unsigned registers;
        u64 values[2];
    } offered[] = {
        {4, {SCRATCH_RING | (u64)BUFFER_SWIZZLED << 32, UINT32_MAX | (u64)BUFFER_ADDS_LANE << 32}},
        {2, {launch->packet_address}},
        {2, {launch->queue_address}},
        {2, {launch->packet.arguments}},
        {2, {launch->id}},
        {2, {flat_scratch}},
        {1, {dispatch->scratch_bytes}},
    };
    u32 *next = wave->sgpr;
    for (size_t bit = 0; bit < COUNT(offered); bit++)
        for (unsigned i = 0; field(dispatch->descriptor.properties, bit, 1) && i < offered[bit].registers;
             i++)
            *next++ = offered[bit].values[i / 2] >> 32 * (i % 2);
    if (dispatch->preloaded_arguments)
        memcpy(next, dispatch->preloaded_arguments, 4 * field(dispatch->descriptor.preload, 0, 7));
}

static void set_system_sgprs(struct wave *wave, const struct group *group) {
    const struct target *target = wave_target(wave);
    set_sgpr_pair(wave, SGPR_FLAT_SCRATCH, 0);
    if (target->major == 12) { // it has registers set aside for these
        wave->sgpr[SGPR_TTMP + 7] = group->id[1] | group->id[2] << 16;
        wave->sgpr[SGPR_TTMP + 8] = wave->number << 25;
        wave->sgpr[SGPR_TTMP + 9] = group->id[0];
        return;
    }
    u32 resources = group->dispatch->descriptor.resources2;
    u32 *next = &wave->sgpr[field(resources, 1, 5)];
    for (int axis = 0; axis < 3; axis++)
        if (field(resources, 7 + axis, 1))
            *next++ = group->id[axis];
    if (field(resources, 10, 1))
        *next++ = (u32)(wave->number == 0) << 31 | wave->number << 20 | group->wave_count;
    if (field(resources, 0, 1) && !places_scratch(target))
        *next = WAVE_SCRATCH_OFFSET;
}

// Newer processors pack x, y and z into v0, in ten bits each. Older ones give each a register.
static void unpack_work_item_ids(struct wave *wave, unsigned axes) {
    const struct target *target = wave_target(wave);
    if (has_unified_registers(target) || target->major >= 11)
        return;
    for (unsigned half = 0; half < wave->size / LANES; half++)
        for (unsigned axis = axes; axis--;)
            for (unsigned lane = 0; lane < LANES; lane++)
                wave->registers[half][axis][lane] = field(wave->registers[half][0][lane], 10 * axis, 10);
}

// `position` is the next work-item's, and is moved on.
static void set_work_item_ids(struct wave *wave, unsigned lanes, const u32 size[3], u32 position[3]) {
    unsigned axes = MIN(3, 1 + field(wave->group->dispatch->descriptor.resources2, 11, 2));
    u32 wanted = (1ull << 10 * axes) - 1;
    u32 x = position[0], y = position[1], z = position[2];
    for (unsigned lane = 0; lane < lanes; lane++) {
        wave->registers[lane / LANES][0][lane % LANES] = (x | y << 10 | z << 20) & wanted;
        if (++x == size[0]) {
            x = 0;
            if (++y == size[1])
                y = 0, z++;
        }
    }
    position[0] = x, position[1] = y, position[2] = z;
    unpack_work_item_ids(wave, axes);
    set_sgpr_pair(wave, SGPR_EXEC, UINT64_MAX >> (64 - lanes));
}

// gfx12 has no bits for DX10 clamping and IEEE mode, and behaves as with the first of them alone.
static u32 first_mode(const struct dispatch *dispatch) {
    u32 resources = dispatch->descriptor.resources1;
    u32 mode = field(resources, 12, 8) | field(resources, 26, 1) * MODE_F16_SATURATES;
    if (dispatch->launch.target->major == 12)
        return mode | MODE_DX10_CLAMP;
    return mode | field(resources, 21, 1) * MODE_DX10_CLAMP | field(resources, 23, 1) * MODE_IEEE;
}

static void spoil_wave(struct wave *wave, const struct dispatch *dispatch) {
    fill_with_garbage(wave->sgpr, SGPR_EXEC * sizeof(u32));
    for (unsigned half = 0; half < wave->size / LANES; half++) {
        fill_with_garbage(wave->registers[half], dispatch->vgprs * sizeof(row));
        fill_with_garbage(wave->registers[half] + FIRST_AGPR, dispatch->agprs * sizeof(row));
    }
    fill_with_garbage(wave->scratch, (size_t)dispatch->scratch_bytes * wave->size);
}

static struct wave *start_wave(struct worker *worker, struct group *group, unsigned number) {
    const struct dispatch *dispatch = group->dispatch;
    struct wave *wave = take_wave(worker);
    wave->worker = worker;
    wave->group = group;
    wave->number = number;
    wave->size = dispatch->wave_size;
    wave->state = RUNNING;
    wave->block = dispatch->entry;
    wave->pc = dispatch->entry->address;
    wave->steps = wave->awaited_barrier = 0;
    wave->polls_host = false;
    wave->lds_phase = 0;
    wave->quiets_nans = dispatch->launch.target->major == 12;
    wave->repetition = (struct repetition){};
    select_half(wave, 0);

    size_t scratch_bytes = (size_t)dispatch->scratch_bytes * wave->size;
    reserve(&wave->scratch, wave->scratch_capacity, scratch_bytes);
    wave->scratch_capacity = MAX(wave->scratch_capacity, scratch_bytes);
    if (settings.strict) {
        spoil_wave(wave, dispatch);
        reset_scoreboard(wave);
    }
    if (settings.seed != NOT_SEEDED)
        reset_weak_memory(wave);
    if (settings.count)
        reset_timeline(wave);

    set_mode(wave, first_mode(dispatch));
    set_user_sgprs(wave, dispatch);
    set_system_sgprs(wave, group);
    return wave;
}

struct group *start_group(struct worker *worker, struct dispatch *dispatch, u64 number) {
    const struct dispatch_packet *packet = &dispatch->launch.packet;
    struct group *group = take_group(worker);
    group->dispatch = dispatch;
    group->number = number;

    u32 size[3];
    for (int axis = 0; axis < 3; axis++) {
        u32 whole = packet->group_size[axis];
        group->id[axis] = number % dispatch->group_counts[axis];
        number /= dispatch->group_counts[axis];
        size[axis] = MIN(whole, packet->grid_size[axis] - group->id[axis] * whole);
    }

    // The hardware hands out LDS in pieces of 512 bytes. Strict mode holds a kernel to what it asked for.
    group->lds_bytes = round_up(packet->lds_bytes, settings.strict ? 4 : 512);
    reserve(&group->lds, group->lds_capacity, group->lds_bytes);
    group->lds_capacity = MAX(group->lds_capacity, group->lds_bytes);
    if (settings.strict)
        fill_with_garbage(group->lds, group->lds_bytes);

    unsigned lanes = size[0] * size[1] * size[2], wave_size = dispatch->wave_size;
    group->wave_count = group->live_waves = (lanes + wave_size - 1) / wave_size;
    group->barrier = 1;
    group->arrivals = 0;
    u32 position[3] = {};
    for (unsigned i = 0; i < group->wave_count; i++) {
        group->waves[i] = start_wave(worker, group, i);
        set_work_item_ids(group->waves[i], MIN(wave_size, lanes - i * wave_size), size, position);
    }
    bool is_seeded = settings.seed != NOT_SEEDED;
    group->heeded = !is_seeded && group->lds_bytes && group->wave_count > 1 ? TOUCHES_LDS : 0;
    group->has_waited = false;
    if (settings.strict || is_seeded)
        attach_caches(group);
    if (dispatch->is_watched)
        watch_group(group);
    return group;
}

void retire_group(struct worker *worker, struct group *group) {
    if (group->caches)
        write_back_caches(group->caches);
    if (group->is_watched)
        unwatch_group(group);
    keep_spare(worker, group);
}
