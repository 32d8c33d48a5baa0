// Rates and latencies are those of LLVM's SISchedule.td, which counts GCN's in passes of four cycles. It has
// no rate for RDNA's WMMA, which is that of AMD's matrix instruction calculator.
#include "cycles.h"

#include <stdio.h>

#define PASS 4
#define VECTOR_MEMORY_LATENCY 320
#define NEAR_LATENCY 20     // of LDS and of scalar loads
#define MOST_OUTSTANDING 64 // no counter has more than six bits

struct timeline {
    u64 now;
    struct {
        u64 issued, arrivals[MOST_OUTSTANDING];
    } queues[COUNTER_SCALAR + 1];
    struct cycles spent;
};

static bool names(const struct instruction *in, const char *part) { return strstr(in->mnemonic, part); }

static unsigned wmma_cycles(const struct target *target, const struct instruction *in) {
    if (target->major == 11)
        return names(in, "iu4") ? 16 : 32;
    return names(in, "x16_f16") || names(in, "x16_bf16") ? 16 : 8;
}

static unsigned mfma_passes(const struct target *target, const struct instruction *in) {
    unsigned size = 0, depth = 0;
    sscanf(in->mnemonic, "v_mfma_%*3c_%ux%*ux%u", &size, &depth);
    if (names(in, "f64"))
        return target->isa == GFX950 ? 16 : 8;
    bool is_doubled = target->isa >= GFX942 && (depth >= 8 || names(in, "xf32"));
    return size / (is_doubled ? 4 : 2);
}

static unsigned f64_passes(const struct target *target, const struct instruction *in) {
    bool is_transcendental = names(in, "rcp") || names(in, "rsq") || names(in, "sqrt");
    if (has_unified_registers(target))
        return is_transcendental ? 4 : 1;
    if (is_gcn(target))
        return names(in, "cvt") ? 4 : names(in, "v_add") ? 8 : 16;
    return target->major == 10 ? 16 : 32;
}

static unsigned vector_passes(const struct target *target, const struct instruction *in) {
    if (in->operation->flags & MATRIX)
        return (is_gcn(target) ? mfma_passes : wmma_cycles)(target, in);
    if (names(in, "f64"))
        return f64_passes(target, in);
    if (in->operation->flags & TRANSCENDENTAL)
        return 4;
    if (has_unified_registers(target))
        return 1;
    bool multiplies = names(in, "v_mul_lo") || names(in, "v_mul_hi") || names(in, "v_mad_");
    if (multiplies && !names(in, "24") && (names(in, "_u32") || names(in, "_i32")) && !names(in, "16"))
        return 4;
    return names(in, "64") ? 2 : 1;
}

// LDS and the nearest cache move one word for each of 32 lanes at a time.
static unsigned words_moved(const struct instruction *in) {
    unsigned stored = register_count(in->sources[DATA].type, 0);
    if (in->operation->flags & TWO_ADDRESSES)
        stored *= 2;
    return MAX(register_count(in->result.type, 0), stored);
}

unsigned issue_cycles(const struct target *target, const struct instruction *in) {
    if (names(in, "s_delay_alu")) // it is issued with the instruction before it
        return 0;
    unsigned passes = in->unit == UNIT_VECTOR   ? vector_passes(target, in)
                      : in->unit == UNIT_MEMORY ? MAX(1, words_moved(in))
                                                : 1;
    return passes * (is_gcn(target) ? PASS : 1);
}

void reset_timeline(struct wave *wave) {
    wave->timeline = wave->timeline ?: allocate(sizeof *wave->timeline);
    *wave->timeline = (struct timeline){};
}

void time_wait(struct wave *wave, enum counter counter, unsigned outstanding) {
    struct timeline *timeline = wave->timeline;
    u64 issued = timeline->queues[counter].issued;
    if (issued <= outstanding)
        return;
    u64 arrival = timeline->queues[counter].arrivals[(issued - outstanding - 1) % MOST_OUTSTANDING];
    u64 stall = MAX(arrival, timeline->now) - timeline->now;
    timeline->now += stall;
    timeline->spent.stalls += stall;
    timeline->spent.load_stalls += counter == COUNTER_LOADS ? stall : 0;
}

// Results arrive in order, so a store takes its turn behind the loads before it.
static void enqueue(struct timeline *timeline, enum counter counter, unsigned latency) {
    typeof(*timeline->queues) *queue = &timeline->queues[counter];
    u64 before = queue->arrivals[(queue->issued - 1) % MOST_OUTSTANDING];
    queue->arrivals[queue->issued++ % MOST_OUTSTANDING] = MAX(before, timeline->now + latency);
    timeline->spent.load_latency += counter == COUNTER_LOADS ? latency : 0;
}

struct cycles take_cycles(struct wave *wave, const struct instruction *in, unsigned cycles) {
    struct timeline *timeline = wave->timeline;
    bool on_gcn = is_gcn(wave_target(wave)), loads = in->result.kind;
    if (!on_gcn && (in->unit == UNIT_VECTOR || in->unit == UNIT_MEMORY) && !(in->operation->flags & MATRIX))
        cycles *= wave->size / LANES;
    timeline->now += timeline->spent.issue = cycles;
    if (in->operation->flags & OUT_OF_ORDER)
        enqueue(timeline, COUNTER_SCALAR, NEAR_LATENCY);
    if (in->unit == UNIT_MEMORY && (in->space == SPACE_LDS || in->space == SPACE_FLAT))
        enqueue(timeline, COUNTER_LDS, loads ? NEAR_LATENCY : 0);
    if (in->unit == UNIT_MEMORY && in->space != SPACE_LDS && (loads || on_gcn))
        enqueue(timeline, COUNTER_LOADS, loads ? VECTOR_MEMORY_LATENCY : 0);
    struct cycles spent = timeline->spent;
    timeline->spent = (struct cycles){};
    return spent;
}
