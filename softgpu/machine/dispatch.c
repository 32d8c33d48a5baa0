// Checks a launch, and shares it out between the launching thread and a pool of helpers.
#include "dispatch.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "catalogue.h"
#include "checks/caches.h"
#include "checks/races.h"
#include "scheduler.h"
#include "settings.h"
#include "wave/counts.h"

#define PRELOADER_BYTES 256 // of code that loads the arguments, which hardware that preloads them skips
#define MAX_SCRATCH_BYTES (256 << 10)
#define SCRATCH_AT_START (64 << 20) // scratch limits the waves that a card starts, too

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t help_wanted = PTHREAD_COND_INITIALIZER, helper_left = PTHREAD_COND_INITIALIZER;
static struct dispatch *open_dispatches;
static unsigned helper_count;
static bool machine_works;

static void prepare_machine(void) {
    machine_works = read_settings();
    index_operations(settings.vector_bits);
}

bool start_machine(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_machine);
    return machine_works;
}

static void share_out_registers(struct dispatch *dispatch) {
    const struct target *target = dispatch->launch.target;
    unsigned all = dispatch->vgprs = descriptor_vgprs(target, &dispatch->descriptor);
    if (has_unified_registers(target)) {
        dispatch->vgprs = MIN(all, 4 * (field(dispatch->descriptor.resources3, 0, 6) + 1));
        dispatch->agprs = MIN(VGPR_COUNT, all - dispatch->vgprs);
    } else if (target->isa == GFX908) {
        dispatch->agprs = all;
    }
}

// The ring's address plus the wave's offset. gfx8 wants a lane's size, and the offset in units of 256 bytes.
static u64 expected_flat_scratch(const struct dispatch *dispatch) {
    if (places_scratch(dispatch->launch.target))
        return 0;
    u64 start = SCRATCH_RING + WAVE_SCRATCH_OFFSET;
    return dispatch->launch.target->major > 8 ? start
                                              : (u64)((u32)start >> 8) << 32 | dispatch->scratch_bytes;
}

static struct dispatch *dispatch_needing_help(void) {
    for (struct dispatch *dispatch = open_dispatches; dispatch; dispatch = dispatch->next)
        if (!dispatch->failed && has_groups_left(dispatch) && dispatch->groups_resident < dispatch->capacity)
            return dispatch;
    return NULL;
}

static void *help(void *) {
    pthread_mutex_lock(&lock);
    for (;;) {
        struct dispatch *dispatch = dispatch_needing_help();
        if (!dispatch) {
            pthread_cond_wait(&help_wanted, &lock);
            continue;
        }
        dispatch->helpers++;
        pthread_mutex_unlock(&lock);
        work_on(dispatch);
        pthread_mutex_lock(&lock);
        if (--dispatch->helpers == 0)
            pthread_cond_broadcast(&helper_left);
    }
    return NULL;
}

static void work_with_helpers(struct dispatch *dispatch) {
    u64 wanted = MIN(settings.threads, dispatch->group_total) - 1;
    pthread_mutex_lock(&lock);
    while (helper_count < wanted && start_thread(help, NULL))
        helper_count++;
    dispatch->next = open_dispatches;
    open_dispatches = dispatch;
    for (u64 i = 0; i < wanted; i++)
        pthread_cond_signal(&help_wanted);
    pthread_mutex_unlock(&lock);

    work_on(dispatch);

    pthread_mutex_lock(&lock);
    struct dispatch **link = &open_dispatches;
    while (*link != dispatch)
        link = &(*link)->next;
    *link = dispatch->next;
    while (dispatch->helpers)
        pthread_cond_wait(&helper_left, &lock);
    pthread_mutex_unlock(&lock);
}

// The device is smaller than a card, to suit the host. A grid that a card would hold whole starts whole.
static unsigned groups_that_start_together(const struct dispatch *dispatch, u64 lanes) {
    u64 on_card = dispatch->capacity / settings.multiprocessors * settings.card_multiprocessors;
    u64 groups = dispatch->group_total <= on_card ? dispatch->group_total : dispatch->capacity;
    u64 group_scratch = dispatch->scratch_bytes * round_up(lanes, dispatch->wave_size);
    return MIN(groups, SCRATCH_AT_START / MAX(1, group_scratch));
}

// Returns what is wrong with the launch, or null.
static const char *prepare(struct dispatch *dispatch) {
    const struct launch *launch = &dispatch->launch;
    const struct dispatch_packet *packet = &launch->packet;
    const struct target *target = launch->target;
    struct kernel_descriptor *descriptor = host_pointer(packet->descriptor, sizeof *descriptor);
    if (!descriptor)
        return "its descriptor is not in the GPU's memory";
    dispatch->descriptor = *descriptor;
    u64 lanes = (u64)packet->group_size[0] * packet->group_size[1] * packet->group_size[2];
    if (!lanes || lanes > MAX_GROUP_LANES)
        return "its groups have no lanes, or too many";
    if (packet->lds_bytes > target->lds_bytes)
        return "it asks for more LDS than a group can have";
    if (packet->scratch_bytes > MAX_SCRATCH_BYTES)
        return "it asks for more scratch than a lane can have";

    dispatch->group_total = 1;
    for (int axis = 0; axis < 3; axis++) {
        u32 size = packet->group_size[axis];
        dispatch->group_counts[axis] = round_up(packet->grid_size[axis], size) / size;
        if (__builtin_mul_overflow(dispatch->group_total, dispatch->group_counts[axis],
                                   &dispatch->group_total))
            return "its grid has too many groups";
    }
    dispatch->wave_size = descriptor_wave_size(target, descriptor);
    share_out_registers(dispatch);
    // The hardware gives a wave its scratch in pieces of 256 bytes, and none unless the descriptor asks.
    u32 scratch_step = settings.strict ? 4 : 256 / dispatch->wave_size;
    dispatch->scratch_bytes =
        field(descriptor->resources2, 0, 1) * round_up(packet->scratch_bytes, scratch_step);
    dispatch->flat_scratch = expected_flat_scratch(dispatch);
    dispatch->capacity =
        settings.multiprocessors *
        resident_groups(target, descriptor, lanes, packet->lds_bytes, units_per_multiprocessor(target));
    if (!dispatch->capacity)
        return "one group needs more registers than a multiprocessor has";
    dispatch->first_groups = settings.seed == NOT_SEEDED ? groups_that_start_together(dispatch, lanes) : 0;
    u64 entry = packet->descriptor + descriptor->entry_offset;
    if (has_unified_registers(target) && field(descriptor->preload, 0, 7)) {
        dispatch->preloaded_arguments = host_pointer(packet->arguments + 4 * field(descriptor->preload, 7, 9),
                                                     4 * field(descriptor->preload, 0, 7));
        if (!dispatch->preloaded_arguments ||
            field(descriptor->preload, 0, 7) > field(descriptor->resources2, 1, 5))
            return "it preloads arguments that are not there";
        entry += PRELOADER_BYTES;
    }
    dispatch->entry = find_block(launch->code, entry, dispatch->wave_size);
    return NULL;
}

static void run_dispatch(struct dispatch *dispatch) {
    if (settings.count)
        count_launch(dispatch);
    dispatch->parked = allocate(dispatch->first_groups * sizeof *dispatch->parked);
    start_watching(dispatch);
    if (MIN(settings.threads, dispatch->group_total) > 1)
        work_with_helpers(dispatch);
    else
        work_on(dispatch);
    drop_parked_groups(dispatch);
    stop_watching(dispatch);
    free(dispatch->parked);
}

struct fault run_kernel(const struct launch *launch) {
    static _Atomic u64 launches;
    struct dispatch dispatch = {.launch = *launch, .serial = ++launches};
    const char *flaw = prepare(&dispatch);
    if (flaw) {
        dispatch.fault.kind = FAULT_OTHER;
        snprintf(dispatch.fault.cause, sizeof dispatch.fault.cause, "cannot be dispatched: %s", flaw);
    } else {
        run_dispatch(&dispatch);
    }
    if (dispatch.fault.kind)
        report("kernel %.1200s: %s%s%s", launch->kernel_name, dispatch.fault.cause,
               dispatch.incoherence ? "; " : "",
               dispatch.incoherence ? describe_incoherence(dispatch.incoherence) : "");
    return dispatch.fault;
}
