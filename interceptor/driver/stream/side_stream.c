#include "side_stream.h"

#include "../backend/rocm_environment.h"
#include "../context/script.h"

enum { MOST_SIDE_STREAMS = 32 };

static struct side_streams {
    struct stream *all[MOST_SIDE_STREAMS];
    unsigned count;
} on_device[MAX_DEVICES];

static uint64_t returns;

// Work that is put in at once would get ahead of a script that has yet to be played.
static struct stream *find_lent(struct side_streams *sides, uint64_t borrower, enum side_use use) {
    struct stream *found = NULL;
    for (unsigned i = 0; i < sides->count; i++) {
        const struct loan *loan = &sides->all[i]->loan;
        if (loan->is_out || loan->borrower != borrower || (loan->scripts && use == AT_ONCE))
            continue;
        if (!found || loan->scripts)  // Scripts share one, which leaves the others to branches.
            found = sides->all[i];
    }
    return found;
}

static struct stream *find_idle(struct side_streams *sides) {
    for (unsigned i = 0; i < sides->count; i++) {
        struct stream *side = sides->all[i];
        if (!side->loan.is_out && !side->loan.scripts && HIP(StreamQuery, side->hip) == CUDA_SUCCESS)
            return side;
    }
    return NULL;
}

static struct stream *find_awaited(struct side_streams *sides, struct moment awaited) {
    for (unsigned i = 0; i < sides->count; i++) {
        const struct loan *loan = &sides->all[i]->loan;
        if (!loan->is_out && !loan->scripts && loan->borrower == awaited.stream_id &&
            loan->return_number <= awaited.returns)
            return sides->all[i];
    }
    return NULL;
}

// The device's transfer stream has one of these queues too.
static struct stream *add_one(struct side_streams *sides, const struct device *device) {
    if (sides->count + 1 >= MIN(hardware_queues, MOST_SIDE_STREAMS) || device_select(device))
        return NULL;
    struct stream *side = calloc(1, sizeof *side);
    if (!side || HIP(StreamCreateWithPriority, &side->hip, CU_STREAM_NON_BLOCKING, HIP_DRIVERS_PRIORITY)) {
        free(side);
        return NULL;
    }
    side->id = stream_new_id();
    side->flags = CU_STREAM_NON_BLOCKING;
    return sides->all[sides->count++] = side;
}

struct stream *side_stream_borrow(const struct stream *borrower, struct context *context, enum side_use use) {
    struct side_streams *sides = &on_device[context->device->ordinal];
    struct stream *side = find_lent(sides, borrower->id, use) ?: find_idle(sides);
    side = side ?: find_awaited(sides, borrower->awaited) ?: add_one(sides, context->device);
    if (!side)
        return NULL;
    side->context = context;
    side->loan.borrower = borrower->id;
    side->loan.is_out = true;
    return side;
}

void side_stream_return(struct stream *side) {
    side->loan.is_out = false;
    side->loan.return_number = ++returns;
}

struct moment stream_moment(const struct stream *stream) {
    return (struct moment){stream->id, returns};
}

void side_streams_release(const struct context *context) {
    struct side_streams *sides = &on_device[context->device->ordinal];
    for (unsigned i = 0; i < sides->count; i++) {
        struct stream *side = sides->all[i];
        if (side->context != context || side->loan.is_out || side->loan.scripts)
            continue;
        side->loan.is_out = true;
        stream_release_memory(side);
        side_stream_return(side);
    }
}

CUresult stream_mark(struct stream *stream, hipEvent_t *mark) {
    TRY(device_select(stream->context->device));
    TRY(HIP(EventCreateWithFlags, mark, CU_EVENT_DISABLE_TIMING));
    if (this_thread.script)
        TRY(script_keep_event(*mark));
    return HIP_ENQUEUE(EventRecord, *mark, stream->hip);
}

void mark_release(hipEvent_t mark) {
    if (mark && !this_thread.script)
        HIP(EventDestroy, mark);
}

CUresult stream_follow(struct stream *follower, struct stream *leader) {
    hipEvent_t mark = NULL;
    CUresult result = stream_mark(leader, &mark) ?: device_select(follower->context->device);
    if (!result)
        result = HIP_ENQUEUE(StreamWaitEvent, follower->hip, mark, 0);
    mark_release(mark);
    return result;
}

static void release_side_stream(void *bytes) {
    (*(struct stream **)bytes)->loan.scripts--;
}

CUresult side_stream_keep_in_script(struct stream *side) {
    struct stream **kept = script_keep(sizeof *kept, release_side_stream);
    REQUIRE_MEMORY(kept);
    (*kept = side)->loan.scripts++;
    return CUDA_SUCCESS;
}
