// Machine code does not say which accesses are flags. So a wave or a group that may have heard from another
// is "informed", and nothing that it does next counts as a race.
#include "races.h"

#include <stdio.h>
#include <stdlib.h>

#include "caches.h"
#include "decode/code.h"
#include "settings.h"

// Strict mode looks at a sample: a race in the code shows in its first launches, and early in a group.
#define SAMPLED_LAUNCHES 32
#define SAMPLED_ACCESSES 4096
#define REMEMBERED_LINES 1024

// Who has touched a byte of LDS since the last barrier, with a bit for each wave.
struct lds_byte {
    u32 barrier : 31, is_atomic : 1;
    u32 readers, writers;
};

struct lds_history {
    u32 informed;
    // A store over what another wave has read. It was no race if that wave was polling, and so reads again.
    struct {
        const struct lds_byte *byte;
        const struct instruction *in;
        struct wave *writer;
        unsigned reader;
    } overwritten;
    struct lds_byte bytes[];
};

// What a group read of global memory before any group stored.
struct first_reads {
    u32 id[3];
    u64 number;
    unsigned count;
    struct read_line {
        const u8 *start;
        u64 bytes;
    } lines[REMEMBERED_LINES];
};

static void name_race(struct wave *wave, const struct instruction *in, bool in_lds, const char *what) {
    const struct dispatch *dispatch = wave->group->dispatch;
    if (atomic_exchange(&dispatch->entry->has_named_race[in_lds], true))
        return;
    char place[200];
    describe_place(wave, in, place, sizeof place);
    report("kernel %.1200s: race in %s memory: %s (%s)", dispatch->launch.kernel_name,
           in_lds ? "shared" : "global", what, place);
}

void start_watching(struct dispatch *dispatch) {
    dispatch->is_watched =
        settings.races || (settings.strict && dispatch->entry->launches++ < SAMPLED_LAUNCHES);
    if (dispatch->is_watched && dispatch->first_groups > 1)
        dispatch->first_reads = allocate(2 * sizeof *dispatch->first_reads);
}

void stop_watching(struct dispatch *dispatch) { free(dispatch->first_reads); }

// The first and the last of the groups that start together speak for all.
static struct first_reads *reads_of(const struct group *group) {
    const struct dispatch *dispatch = group->dispatch;
    bool is_witness = !group->number || group->number == dispatch->first_groups - 1;
    return dispatch->first_reads && is_witness ? &dispatch->first_reads[!!group->number] : NULL;
}

void watch_group(struct group *group) {
    const struct dispatch *dispatch = group->dispatch;
    bool is_sampled = settings.races || !group->number;
    group->is_watched = dispatch->is_watched && (is_sampled || group->number < dispatch->first_groups);
    group->is_informed = false;
    group->accesses_watched = 0;
    if (group->is_watched && is_sampled && group->lds_bytes && group->wave_count > 1)
        group->history = calloc(1, sizeof *group->history + group->lds_bytes * sizeof(struct lds_byte));
    struct first_reads *reads = reads_of(group);
    if (reads) {
        reads->number = group->number;
        memcpy(reads->id, group->id, sizeof reads->id);
    }
}

void unwatch_group(struct group *group) {
    if (!group->live_waves)
        note_barrier(group);
    free(group->history);
    group->history = NULL;
    group->is_watched = false;
}

static bool is_recording(const struct group *group) {
    return group->heeded & WRITES_GLOBAL && !group->is_informed && reads_of(group);
}

void note_acquire(struct wave *wave) {
    struct group *group = wave->group;
    if (is_recording(group)) // its plain loads may have been polls
        memset(reads_of(group)->lines, 0, sizeof reads_of(group)->lines);
    group->is_informed = true;
    if (group->history)
        group->history->informed |= 1u << wave->number;
}

bool wants_lanes(struct wave *wave, const struct instruction *in) {
    struct group *group = wave->group;
    if (!settings.races && ++group->accesses_watched > SAMPLED_ACCESSES) {
        unwatch_group(group);
        return false;
    }
    if (in->coherent && in->result.kind)
        note_acquire(wave);
    u8 touched = in->touched;
    return (group->history && touched & TOUCHES_LDS) || (touched & READS_GLOBAL && is_recording(group)) ||
           (touched & WRITES_GLOBAL && group->dispatch->first_reads && !group->is_informed);
}

static struct lds_byte *history_at(const struct group *group, const u8 *at) {
    struct lds_byte *byte = &group->history->bytes[at - group->lds];
    if (byte->barrier != field(group->barrier, 0, 31))
        *byte = (struct lds_byte){.barrier = group->barrier};
    return byte;
}

// Whether the wave stores, or comes to a barrier or its end, before it tests anything. No poll does that.
static bool goes_on_blindly(const struct wave *wave, const struct instruction *load) {
    for (u64 address = load->address + load->size;;) {
        const struct block *block = find_block(wave->group->dispatch->launch.code, address, wave->size);
        for (const struct instruction *in = block->instructions; in < block->instructions + block->count;
             in++) {
            const struct operation *operation = in->operation;
            if (!strncmp(operation->name, "v_cmp", 5) || (in->unit == UNIT_VECTOR && in->result.kind == SGPR))
                return false;
            if (in->space != SPACE_FLAT && in->touched & (WRITES_LDS | WRITES_GLOBAL))
                return true;
            if (operation->flags & ENDS_BLOCK)
                return !strncmp(operation->name, "s_barrier", 9) || !strcmp(operation->name, "s_endpgm");
        }
        address = block->end;
    }
}

static void note_lds_read(struct wave *wave, const struct instruction *in, struct lds_byte *byte) {
    struct lds_history *history = wave->group->history;
    u32 own = 1u << wave->number;
    if (history->overwritten.byte == byte && history->overwritten.reader == wave->number)
        history->overwritten.byte = NULL;
    bool is_news = byte->is_atomic || (byte->writers && !(byte->writers & own));
    if (is_news && !(history->informed & own)) {
        history->informed |= own;
        if (!byte->is_atomic && goes_on_blindly(wave, in)) {
            char what[100];
            snprintf(what, sizeof what, "wave %u reads what wave %u wrote, with no barrier between",
                     wave->number, __builtin_ctz(byte->writers));
            name_race(wave, in, true, what);
        }
    }
    byte->readers |= own;
}

static void note_lds_write(struct wave *wave, const struct instruction *in, struct lds_byte *byte,
                           bool changes) {
    struct lds_history *history = wave->group->history;
    u32 own = 1u << wave->number, others = byte->readers & ~own;
    if (changes && others && !(history->informed & own) && !history->overwritten.byte)
        history->overwritten = (typeof(history->overwritten)){byte, in, wave, __builtin_ctz(others)};
    byte->writers |= own;
}

void note_barrier(struct group *group) {
    struct lds_history *history = group->history;
    if (!history)
        return;
    if (history->overwritten.byte) {
        char what[100];
        snprintf(what, sizeof what, "wave %u overwrites what wave %u read, with no barrier between",
                 history->overwritten.writer->number, history->overwritten.reader);
        name_race(history->overwritten.writer, history->overwritten.in, true, what);
    }
    history->overwritten.byte = NULL;
    history->informed = 0;
}

// The line's entry, or the free one where it belongs.
static struct read_line *read_line_at(struct first_reads *reads, const u8 *at) {
    for (u64 slot = (uintptr_t)at / LINE_BYTES * 0x9e3779b97f4a7c15 >> 40;; slot++) {
        struct read_line *line = &reads->lines[slot % REMEMBERED_LINES];
        if (!line->start || line->start == line_start(at))
            return line;
    }
}

// The bytes of an access that lie in its first line.
static u64 byte_mask(const u8 *at, unsigned size) {
    return (UINT64_MAX >> (64 - size)) << (uintptr_t)at % LINE_BYTES;
}

void note_read(struct wave *wave, const struct instruction *in, bool in_lds, const u8 *at, unsigned size) {
    struct group *group = wave->group;
    for (unsigned i = 0; in_lds && group->history && i < size; i++)
        note_lds_read(wave, in, history_at(group, at + i));
    if (in_lds || !is_recording(group) || reads_of(group)->count == REMEMBERED_LINES / 2)
        return;
    struct read_line *line = read_line_at(reads_of(group), at);
    reads_of(group)->count += !line->start;
    *line = (struct read_line){line_start(at), line->bytes | byte_mask(at, size)};
}

void note_write(struct wave *wave, const struct instruction *in, bool in_lds, const u8 *at, const void *bytes,
                unsigned size) {
    struct group *group = wave->group;
    for (unsigned i = 0; in_lds && group->history && i < size; i++)
        note_lds_write(wave, in, history_at(group, at + i), at[i] != ((const u8 *)bytes)[i]);
    if (in_lds || !group->dispatch->first_reads || group->is_informed)
        return;
    for (struct first_reads *reads = group->dispatch->first_reads, *end = reads + 2; reads < end; reads++) {
        if (reads->number == group->number || !(read_line_at(reads, at)->bytes & byte_mask(at, size)) ||
            !memcmp(at, bytes, size))
            continue;
        char what[160];
        snprintf(what, sizeof what,
                 "block %u,%u,%u overwrites what block %u,%u,%u read, without waiting for it", group->id[0],
                 group->id[1], group->id[2], reads->id[0], reads->id[1], reads->id[2]);
        name_race(wave, in, false, what);
    }
}

void note_update(struct wave *wave, const struct instruction *in, bool in_lds, const u8 *at, unsigned size) {
    struct group *group = wave->group;
    if (!in_lds || !group->history)
        return;
    for (unsigned i = 0; i < size; i++)
        history_at(group, at + i)->is_atomic = true;
    if (in->result.kind)
        group->history->informed |= 1u << wave->number;
}
