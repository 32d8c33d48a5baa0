// Events.
#include <stdlib.h>

#include "stream.h"

enum { BLOCKING_SYNC = 1, DISABLE_TIMING = 2, INTERPROCESS = 4, FENCE_FLAGS = 0xe0000000 };

// When one recording was reached. The event and the stream share it, since either may finish first.
struct timestamp {
    atomic_uint references;
    u64 nanoseconds;
};

struct event {
    unsigned flags;
    struct marker marker;
    struct timestamp *timestamp;
};

struct record_command {
    struct command command;
    struct timestamp *timestamp;
};

static void release_timestamp(struct timestamp *timestamp) {
    if (timestamp && --timestamp->references == 0)
        free(timestamp);
}

static hipError_t run_record(struct command *command, struct stream *) {
    struct timestamp *timestamp = ((struct record_command *)command)->timestamp;
    timestamp->nanoseconds = nanoseconds_now();
    release_timestamp(timestamp);
    return hipSuccess;
}

HIP_FUNCTION(hipEventCreateWithFlags, (struct event * *event, unsigned flags), (event, flags)) {
    REQUIRE(event && !(flags & ~(BLOCKING_SYNC | DISABLE_TIMING | INTERPROCESS | FENCE_FLAGS)),
            hipErrorInvalidValue);
    REQUIRE(!(flags & INTERPROCESS) || flags & DISABLE_TIMING, hipErrorInvalidValue);
    *event = allocate(sizeof **event);
    (*event)->flags = flags;
    add_handle(HANDLE_EVENT, *event);
    return hipSuccess;
}

HIP_FUNCTION(hipEventDestroy, (struct event * event), (event)) {
    REQUIRE(is_handle(HANDLE_EVENT, event), hipErrorInvalidHandle);
    remove_handle(HANDLE_EVENT, event);
    release_timestamp(event->timestamp);
    free(event);
    return hipSuccess;
}

HIP_FUNCTION(hipEventRecord, (struct event * event, struct stream *stream), (event, stream)) {
    REQUIRE(is_handle(HANDLE_EVENT, event), hipErrorInvalidHandle);
    TRY(find_stream(&stream));
    release_timestamp(event->timestamp);
    event->timestamp = allocate(sizeof *event->timestamp);
    event->timestamp->references = 2;
    struct record_command *record = allocate(sizeof *record);
    *record = (struct record_command){{run_record, .survives = true}, event->timestamp};
    event->marker = submit(stream, &record->command);
    return hipSuccess;
}

HIP_FUNCTION(hipEventQuery, (struct event * event), (event)) {
    REQUIRE(is_handle(HANDLE_EVENT, event), hipErrorInvalidHandle);
    return query_marker(event->marker);
}

HIP_FUNCTION(hipEventSynchronize, (struct event * event), (event)) {
    REQUIRE(is_handle(HANDLE_EVENT, event), hipErrorInvalidHandle);
    return wait_for_marker(event->marker);
}

static bool has_time(const struct event *event) {
    return is_handle(HANDLE_EVENT, event) && event->timestamp && !(event->flags & DISABLE_TIMING);
}

HIP_FUNCTION(hipEventElapsedTime, (float *milliseconds, struct event *start, struct event *stop),
             (milliseconds, start, stop)) {
    REQUIRE(milliseconds, hipErrorInvalidValue);
    REQUIRE(has_time(start) && has_time(stop), hipErrorInvalidHandle);
    TRY(query_marker(start->marker));
    TRY(query_marker(stop->marker));
    *milliseconds = (i64)(stop->timestamp->nanoseconds - start->timestamp->nanoseconds) / 1e6;
    return hipSuccess;
}

HIP_FUNCTION(hipStreamWaitEvent, (struct stream * stream, struct event *event, unsigned flags),
             (stream, event, flags)) {
    REQUIRE(is_handle(HANDLE_EVENT, event), hipErrorInvalidHandle);
    REQUIRE(!flags, hipErrorInvalidValue);
    TRY(find_stream(&stream));
    submit_wait(stream, event->marker);
    return hipSuccess;
}
