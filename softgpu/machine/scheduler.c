// A thread runs one group at a time while it can, which is kindest to the host's caches. When its groups
// wait or run long it starts another, up to what the device holds, so waves that wait for each other meet.
// Programs rely on a card's timing in two ways, which are kept: a group's waves stay nearly in step around
// LDS, and the groups that the device holds at first have all read their inputs before one of them stores.
#include "scheduler.h"

#include <sched.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "checks/caches.h"
#include "checks/races.h"
#include "checks/weak_memory.h"
#include "decode/code.h"
#include "group.h"
#include "interpreter.h"
#include "settings.h"
#include "spares.h"

#define SLICES_PER_TURN 256
#define SLICES_PER_FINGERPRINT 16
#define FINGERPRINTS_PER_ANCHOR 32
#define DEFAULT_FLOAT_CONTROL 0x1f80

// How a group spent its turn. Each is more hopeful than the one before.
enum outcome { STUCK, WAITING, WORKING };

static _Thread_local struct worker this_worker;

// When any wave of any kernel last did something new.
static _Atomic u64 last_progress;

static u64 hash_rows(u64 hash, const row *rows, unsigned count) {
    const u64 *words = (const u64 *)rows;
    for (unsigned i = 0; i < count * LANES / 2; i++)
        hash = (hash ^ hash >> 32) * 0x100000001b3 + words[i];
    return hash;
}

static u64 fingerprint(const struct wave *wave) {
    u64 hash = wave->pc;
    for (unsigned i = 0; i <= SGPR_SCC; i++)
        hash = hash * 0x100000001b3 + wave->sgpr[i];
    for (unsigned half = 0; half < wave->size / LANES; half++) {
        hash = hash_rows(hash, wave->registers[half], wave->group->dispatch->vgprs);
        hash = hash_rows(hash, wave->registers[half] + FIRST_AGPR, wave->group->dispatch->agprs);
    }
    return hash;
}

// A wave that returns to an earlier state will do so for ever, unless somebody changes memory.
static void watch_for_repetition(struct wave *wave) {
    struct repetition *watch = &wave->repetition;
    if (++watch->slices % SLICES_PER_FINGERPRINT)
        return;
    u64 now = fingerprint(wave);
    watch->seen_anchor |= now == watch->anchor;
    if (watch->slices / SLICES_PER_FINGERPRINT % FINGERPRINTS_PER_ANCHOR == 0) {
        *watch = (struct repetition){.anchor = now, .slices = watch->slices, .repeats = watch->seen_anchor};
    }
}

static void release_waves(struct group *group, enum wave_state state) {
    for (unsigned i = 0; i < group->wave_count; i++)
        if (group->waves[i]->state == state)
            group->waves[i]->state = RUNNING;
}

static void open_barrier(struct group *group) {
    if (!group->arrivals || group->arrivals < group->live_waves)
        return;
    if (group->is_watched)
        note_barrier(group);
    group->arrivals = 0;
    group->barrier++;
    release_waves(group, AT_BARRIER);
    // A wave with nothing to read must not overwrite what the others are reading.
    for (unsigned i = 0; i < group->wave_count; i++)
        group->waves[i]->lds_phase = READS_LDS;
}

// A wave does not end while it has stores on their way. It stays at its last instruction.
static void linger(struct wave *wave) {
    wave->state = RUNNING;
    wave->block = find_block(wave->group->dispatch->launch.code, wave->pc - sizeof(u32), wave->size);
}

static enum outcome run_slice(struct wave *wave, unsigned steps) {
    struct group *group = wave->group;
    run_wave(wave, steps);
    if (wave->weak_memory && let_time_pass(wave) && wave->state == ENDED)
        linger(wave);
    bool waits = wave->state == SLEEPING || wave->polls >= POLLS_PER_SLICE;
    if (wave->state == SLEEPING)
        wave->state = RUNNING;
    group->live_waves -= wave->state == ENDED;
    // A loop round a barrier, or through LDS, that has lasted this long may be waiting too.
    bool is_suspect = wave->steps > 1 << 20 || wave->repetition.repeats;
    if (wave->state == RUNNING || (wave->state != ENDED && is_suspect))
        watch_for_repetition(wave);
    open_barrier(group);
    if (wave->state != ENDED && wave->repetition.repeats && !wave->polls_host)
        return STUCK;
    return waits ? WAITING : WORKING;
}

static enum outcome take_turn(struct group *group) {
    enum outcome best = WORKING;
    for (unsigned slices = 0; group->live_waves && best == WORKING && slices < SLICES_PER_TURN;) {
        best = STUCK;
        bool any_behind = false;
        for (unsigned i = 0; i < group->wave_count; i++) {
            struct wave *wave = group->waves[i];
            if (wave->state == GIVING_WAY && !wave->repetition.repeats)
                best = WORKING;
            if (wave->state != RUNNING)
                continue;
            u64 barrier = group->barrier;
            enum outcome outcome = run_slice(wave, settings.turn);
            best = MAX(best, outcome);
            any_behind |= wave->state == RUNNING && barrier == group->barrier;
            slices++;
        }
        // A wave whose slice ran out gets one more to catch up, and no more, since it may be waiting.
        group->has_waited = any_behind && !group->has_waited;
        if (!group->has_waited)
            release_waves(group, GIVING_WAY);
    }
    return best;
}

// Runs waves chosen at random, for short random times, so that some get far ahead of others.
static enum outcome take_shuffled_turn(struct worker *worker, struct group *group) {
    enum outcome best = STUCK;
    for (unsigned slices = 1 + next_random(&worker->random) % (2 * group->wave_count);
         slices && group->live_waves; slices--) {
        unsigned chosen = next_random(&worker->random) % group->wave_count;
        while (group->waves[chosen]->state != RUNNING)
            chosen = (chosen + 1) % group->wave_count;
        enum outcome outcome = run_slice(group->waves[chosen], 1u << next_random(&worker->random) % 9);
        best = MAX(best, outcome);
    }
    return best;
}

// Takes the next number below `end`, if one is left.
static bool claim(_Atomic u64 *next, u64 end, u64 *number) {
    *number = *next;
    while (*number < end && !atomic_compare_exchange_weak(next, number, *number + 1)) {
    }
    return *number < end;
}

static struct group *resume_group(struct worker *worker, struct dispatch *dispatch) {
    struct group *group = NULL;
    for (u64 number; !group && claim(&dispatch->groups_resumed, dispatch->first_groups, &number);)
        group = dispatch->parked[number];
    for (unsigned i = 0; group && i < group->wave_count; i++)
        group->waves[i]->worker = worker;
    return group;
}

static bool admit_group(struct worker *worker, struct dispatch *dispatch) {
    if (!has_groups_left(dispatch))
        return false;
    struct group *group = NULL;
    u64 number;
    if (++dispatch->groups_resident <= dispatch->capacity && !(group = resume_group(worker, dispatch)) &&
        claim(&dispatch->groups_started, dispatch->group_total, &number))
        group = start_group(worker, dispatch, number);
    if (!group) {
        dispatch->groups_resident--;
        return false;
    }
    group->next = worker->resident;
    worker->resident = group;
    return true;
}

static void retire_at(struct worker *worker, struct group **link) {
    struct group *group = *link;
    *link = group->next;
    group->dispatch->groups_resident--;
    retire_group(worker, group);
}

static void forget_unmapped_regions(struct worker *worker) {
    if (worker->map_version != address_map_version()) {
        worker->map_version = address_map_version();
        memset(worker->regions, 0, sizeof worker->regions);
    }
}

static bool goes_on(struct dispatch *dispatch) {
    if (dispatch->launch.cancelled && *dispatch->launch.cancelled)
        dispatch->failed = true;
    return !dispatch->failed;
}

// Gives each of the first groups one turn, without stores to global memory. Any thread may then resume it.
static void start_together(struct worker *worker, struct dispatch *dispatch) {
    while (goes_on(dispatch) && dispatch->groups_parked < dispatch->first_groups) {
        u64 number;
        if (!claim(&dispatch->groups_started, dispatch->first_groups, &number)) {
            sched_yield();
            continue;
        }
        struct group *group = dispatch->parked[number] = start_group(worker, dispatch, number);
        forget_unmapped_regions(worker);
        group->heeded |= WRITES_GLOBAL;
        take_turn(group);
        group->heeded &= ~WRITES_GLOBAL;
        release_waves(group, BEFORE_STORE);
        if (!group->live_waves) {
            dispatch->parked[number] = NULL;
            retire_group(worker, group);
        }
        dispatch->groups_parked++;
    }
}

static enum outcome run_round(struct worker *worker) {
    forget_unmapped_regions(worker);
    enum outcome best = STUCK;
    for (struct group **link = &worker->resident; *link;) {
        struct group *group = *link;
        enum outcome outcome =
            settings.seed == NOT_SEEDED ? take_turn(group) : take_shuffled_turn(worker, group);
        best = MAX(best, outcome);
        // Short groups do not each read the clock, or all cores would fight over it.
        if (outcome != STUCK && (group->live_waves || group->number % 16 == 0))
            atomic_store_explicit(&last_progress, nanoseconds_now(), memory_order_relaxed);
        if (group->live_waves)
            link = &group->next;
        else
            retire_at(worker, link);
    }
    return best;
}

static void wait_or_give_up(struct worker *worker, u64 stuck_since) {
    u64 progress = last_progress;
    if (nanoseconds_now() < MAX(progress, stuck_since) + settings.patience * 1000000) {
        usleep(100);
        return;
    }
    struct wave **wave = worker->resident->waves;
    while ((*wave)->state != RUNNING)
        wave++;
    struct dispatch *dispatch = worker->resident->dispatch;
    u64 admitted = dispatch->groups_started - (dispatch->first_groups - dispatch->groups_resumed);
    dispatch->is_deadlocked = true;
    wave_fault(
        *wave, NULL, FAULT_OTHER, 0,
        "deadlock: all waves have gone round the same loops for %lu ms, with %lu of %lu blocks started",
        settings.patience, admitted, dispatch->group_total);
}

static void run_groups(struct worker *worker, struct dispatch *dispatch) {
    u64 stuck_since = 0;
    enum outcome outcome = WORKING;
    start_together(worker, dispatch);
    while (goes_on(dispatch)) {
        if (admit_group(worker, dispatch))
            outcome = WORKING;
        if (!worker->resident)
            return;
        if (outcome == STUCK) {
            stuck_since = stuck_since ?: nanoseconds_now();
            wait_or_give_up(worker, stuck_since);
        } else {
            stuck_since = 0;
            if (outcome == WAITING && settings.seed == NOT_SEEDED)
                sched_yield();
        }
        outcome = run_round(worker);
    }
}

void work_on(struct dispatch *dispatch) {
    struct worker *worker = &this_worker;
    worker->random = settings.seed * 0x10001 + dispatch->launch.id;
    _mm_setcsr(DEFAULT_FLOAT_CONTROL); // a thread inherits whatever its creator had set
    if (!setjmp(worker->on_fault))
        run_groups(worker, dispatch);
    // The block to blame may be any thread's, and only its own thread may look at its caches.
    for (const struct group *group = worker->resident; group && dispatch->is_deadlocked; group = group->next)
        dispatch->incoherence |= incoherence(group);
    while (worker->resident)
        retire_at(worker, &worker->resident);
    share_spares(worker);
}

void drop_parked_groups(struct dispatch *dispatch) {
    for (struct group *group; (group = resume_group(&this_worker, dispatch));)
        retire_group(&this_worker, group);
    share_spares(&this_worker);
}
