// Streams: each is a queue of commands with a thread that works through it.
#pragma once

#include "hip.h"

struct stream;

// Each kind of command starts with this. The stream frees it afterwards.
struct command {
    // Called without the lock. Once the stream has faulted, only commands that `survive` are run.
    hipError_t (*run)(struct command *command, struct stream *stream);
    bool survives;
    struct command *next;
};

// A point in a stream's work: reached when that many of its commands are done.
struct marker {
    struct stream *stream;
    u64 commands;
};

// Reads GPU_MAX_HW_QUEUES, as HIP does when it starts.
void count_queues(void);

// Turns a program's handle, which may be null or the per-thread one, into a stream.
hipError_t find_stream(struct stream **stream);
struct device *stream_device(const struct stream *stream);

// The GPU-readable memory in which this stream's running kernel finds its packet and arguments.
struct allocation *launch_memory(struct stream *stream, u64 size);

struct marker submit(struct stream *stream, struct command *command);
hipError_t submit_and_wait(struct stream *stream, struct command *command);
void submit_wait(struct stream *stream, struct marker awaited);

// Both return the fault that the marker's stream met before it, if any.
hipError_t query_marker(struct marker marker);
hipError_t wait_for_marker(struct marker marker);

void wait_for_all_streams(void);

// Destroys a device's streams, and with them its faults.
void reset_streams(struct device *device);
