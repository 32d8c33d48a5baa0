// Streams: HIP's, with what CUDA adds to them.
#pragma once

#include "../context/context.h"
#include "../core/thread.h"
#include "hints.h"

#define LEGACY_STREAM ((CUstream)1)
#define PER_THREAD_STREAM ((CUstream)2)

// HIP also has a priority below its default, which CUDA cannot express.
enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -1 };

// The nodes that the next captured operation will depend on.
struct frontier {
    CUgraphNode *nodes;
    size_t count;
};

// A point in a stream's work, told by how many side streams had been returned by then.
struct moment {
    uint64_t stream_id, returns;
};

struct stream {
    struct object object;
    struct context *context;
    LIST_ENTRY(stream) in_context;
    hipStream_t hip;             // Null for the legacy stream, whose rules HIP's null stream shares.
    const struct thread *owner;  // Of a per-thread stream.
    uint64_t id;
    unsigned flags;
    int priority;
    struct hints hints;
    CUdeviceptr shared_arena;
    struct native_state *_Atomic native_states;  // What AMD's libraries keep for it.
    bool is_retired;                             // The program has destroyed it.
    bool is_being_held;
    struct loan {  // Of a side stream.
        uint64_t borrower, return_number;
        unsigned scripts;  // That use it, and have not been played yet.
        bool is_out;
    } loan;
    struct moment awaited;  // The last that it was made to wait for.
    struct stream_capture *capture;
    struct frontier frontier;
};

static inline bool stream_is_legacy(const struct stream *stream) {
    return stream == stream->context->legacy_stream;
}

// Resolves the default streams too, and uses the stream's context as context_use does.
CUresult stream_find(CUstream handle, struct stream **stream);
CUresult stream_create(struct context *context, unsigned flags, int priority, struct stream **stream);
CUresult stream_new_legacy(struct context *context);
struct stream *stream_of_this_thread(struct context *context);
uint64_t stream_new_id(void);

CUresult stream_wait(struct stream *stream);
bool context_is_idle(struct context *context);

// Takes it from the program, once no other call uses it.
void stream_withdraw(struct stream *stream);
// For one that is withdrawn and in no capture. It goes once its work is done, or serves as a new one.
void stream_retire(struct stream *stream);
void streams_release_retired(struct context *context);
// These two wait for the device.
void stream_destroy(struct stream *stream);
void stream_release_memory(struct stream *stream);
