#include "wave.h"

#include <stdarg.h>
#include <stdio.h>

void describe_place(const struct wave *wave, const struct instruction *in, char *text, size_t capacity) {
    const struct group *group = wave->group;
    char instruction[120] = "";
    if (in && in->mnemonic)
        describe_instruction(in, wave->size, instruction, sizeof instruction);
    i64 offset = (in ? in->address : wave->pc) - group->dispatch->entry->address;
    snprintf(text, capacity, "block %u,%u,%u, wave %u, at entry%s%#lx%s%s", group->id[0], group->id[1],
             group->id[2], wave->number, offset < 0 ? "-" : "+", offset < 0 ? -offset : offset,
             *instruction ? ": " : "", instruction);
}

void wave_fault(struct wave *wave, const struct instruction *in, enum fault_kind kind, u64 address,
                const char *format, ...) {
    struct dispatch *dispatch = wave->group->dispatch;
    if (!atomic_exchange(&dispatch->failed, true)) {
        char cause[200], place[196];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(cause, sizeof cause, format, arguments);
        va_end(arguments);
        describe_place(wave, in, place, sizeof place);
        dispatch->fault = (struct fault){.kind = kind, .address = address};
        snprintf(dispatch->fault.cause, sizeof dispatch->fault.cause, "%s (%s)", cause, place);
    }
    longjmp(wave->worker->on_fault, 1);
}

const struct region *look_up_region(struct wave *wave, const struct instruction *in, u64 address, u32 size,
                                    bool writes) {
    struct region *region = remembered_region(wave, in);
    const char *access = writes ? "write" : "read";
    if (!find_region(address, region))
        wave_fault(wave, in, FAULT_ADDRESS, address,
                   "illegal address: %s of %u bytes at %#lx, outside every allocation", access, size,
                   address);
    if (writes && region->read_only)
        wave_fault(wave, in, FAULT_ADDRESS, address, "illegal address: write at %#lx, which is read-only",
                   address);
    if (!region_holds(region, address, size, writes))
        wave_fault(wave, in, FAULT_ADDRESS, address,
                   "illegal address: %s of %u bytes at %#lx, past the end of the %lu bytes at %#lx", access,
                   size, address, region->size, region->start);
    return region;
}

void set_mode(struct wave *wave, u32 mode) {
    wave->mode = mode;
    wave->staging = STAGE_ALWAYS | (mode & MODE_KEEP_F32_SOURCES ? 0 : STAGE_FLUSH_F32_SOURCE) |
                    (mode & MODE_KEEP_F32_RESULTS ? 0 : STAGE_FLUSH_F32_RESULT);
}
