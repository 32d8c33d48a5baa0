#include "counts.h"

#include <pthread.h>
#include <stdio.h>

#include "cycles.h"

#define LINE_BYTES 64
#define SLOTS 16384 // more than there are mnemonics in all the tables

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    struct tally {
        const char *prefix, *mnemonic;
        u64 count;
        const struct target *target; // for which `cycles` holds
        unsigned cycles;
    } executed[SLOTS];
    u64 transactions, registers, scratch, lds, wave_size;
    struct cycles cycles;
} counts;

// The lines that the running instruction has touched. Each lane may straddle two.
static _Thread_local struct {
    unsigned count;
    u64 numbers[2 * 64];
} lines;

void count_launch(const struct dispatch *dispatch) {
    pthread_mutex_lock(&lock);
    counts.registers = descriptor_vgprs(dispatch->launch.target, &dispatch->descriptor);
    counts.scratch = dispatch->launch.packet.scratch_bytes;
    counts.lds = dispatch->launch.packet.lds_bytes;
    counts.wave_size = dispatch->wave_size;
    pthread_mutex_unlock(&lock);
}

static void touch_line(u64 number) {
    for (unsigned i = lines.count; i; i--)
        if (lines.numbers[i - 1] == number)
            return;
    if (lines.count < COUNT(lines.numbers))
        lines.numbers[lines.count++] = number;
}

void count_lines(const u64 *addresses, u32 lanes, u32 size) {
    for (; lanes; lanes &= lanes - 1) {
        touch_line(addresses[__builtin_ctz(lanes)] / LINE_BYTES);
        touch_line((addresses[__builtin_ctz(lanes)] + size - 1) / LINE_BYTES);
    }
}

static struct tally *tally_for(const char *prefix, const char *mnemonic) {
    for (size_t slot = (uintptr_t)mnemonic;; slot++) {
        struct tally *tally = &counts.executed[slot % SLOTS];
        if (!tally->mnemonic)
            *tally = (struct tally){prefix, mnemonic};
        if (tally->mnemonic == mnemonic && tally->prefix == prefix)
            return tally;
    }
}

void count_instruction(struct wave *wave, const struct instruction *in) {
    pthread_mutex_lock(&lock);
    struct tally *tally = tally_for(mnemonic_prefix(in), in->mnemonic);
    tally->count++;
    if (tally->target != wave_target(wave)) {
        tally->target = wave_target(wave);
        tally->cycles = issue_cycles(tally->target, in);
    }
    struct cycles spent = take_cycles(wave, in, tally->cycles);
    counts.cycles.issue += spent.issue;
    counts.cycles.stalls += spent.stalls;
    counts.cycles.load_stalls += spent.load_stalls;
    counts.cycles.load_latency += spent.load_latency;
    counts.transactions += lines.count;
    lines.count = 0;
    pthread_mutex_unlock(&lock);
}

EXPORT size_t redwarp_softgpu_counts(char *text, size_t capacity) {
    pthread_mutex_lock(&lock);
    size_t length = snprintf(text, capacity,
                             "transactions %lu\nregisters %lu\nscratch %lu\nlds %lu\nwave_size %lu\n"
                             "cycles %lu\nstalls %lu\nload_stalls %lu\nload_latency %lu\n",
                             counts.transactions, counts.registers, counts.scratch, counts.lds,
                             counts.wave_size, counts.cycles.issue, counts.cycles.stalls,
                             counts.cycles.load_stalls, counts.cycles.load_latency);
    for (const struct tally *tally = counts.executed; tally < counts.executed + SLOTS; tally++) {
        size_t used = MIN(length, capacity);
        if (tally->mnemonic)
            length += snprintf(text + used, capacity - used, "%s%s %lu\n", tally->prefix, tally->mnemonic,
                               tally->count);
    }
    if (length < capacity)
        memset(&counts, 0, sizeof counts);
    pthread_mutex_unlock(&lock);
    return length;
}
