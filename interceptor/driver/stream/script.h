// Some work needs the host in the middle: a conditional node, or a copy or fill of host memory. So that the
// calling thread need not wait for it, its calls of HIP are written down as a script. A helper thread plays
// that in a side stream while the stream itself is held.
#pragma once

#include "operation.h"

struct kernel;
struct step;

// Returns at once, unless it is a conditional node and there is no side stream left for it.
CUresult script_run_later(const struct operation *operation, struct stream *stream);

// HIP fills and copies pinned memory on the host, and for that first waits for the stream.
static inline bool host_work_needs_script(const struct stream *stream) {
    if (this_thread.script)
        return false;
    bool follows_legacy = !(stream->flags & CU_STREAM_NON_BLOCKING) && !stream_is_legacy(stream);
    return HIP(StreamQuery, stream->hip) == CUDA_ERROR_NOT_READY ||
           (follows_legacy && HIP(StreamQuery, NULL) == CUDA_ERROR_NOT_READY);
}

// Every argument of a step fits in one register.
enum { STEP_WORDS = 11 };
#define WORDS_(a, b, c, d, e, f, g, h, i, j, k, ...)                                                         \
    (const uintptr_t[STEP_WORDS]) {                                                                          \
        (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d), (uintptr_t)(e), (uintptr_t)(f),      \
            (uintptr_t)(g), (uintptr_t)(h), (uintptr_t)(i), (uintptr_t)(j), (uintptr_t)(k)                   \
    }
#define SCRIPT_CALL(function, ...) script_add(function, WORDS_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))
// Puts work into a stream, or into the script that this thread is writing.
#define HIP_ENQUEUE(name, ...)                                                                               \
    (this_thread.script ? SCRIPT_CALL(hip.name, __VA_ARGS__) : HIP_WAIT(name, __VA_ARGS__))

// These are for the thread that is writing a script.
CUresult script_add(void *function, const uintptr_t words[STEP_WORDS]);
// Zeroed memory that lasts as long as the script, or NULL.
void *script_allocate(size_t size);
// Has later steps written to another list, and gives the place where they would have gone.
struct step **script_redirect(struct step **place);
// The kernel's launches are reported once the script has been played.
CUresult script_count_launch(const struct kernel *kernel);
// The script destroys the event, and keeps the side stream from other uses until then.
CUresult script_keep_event(hipEvent_t event);
CUresult script_keep_side_stream(struct stream *side);

CUresult script_play(const struct step *first);
// Clears up after those that have been played.
void scripts_collect(void);
// As the process ends.
void scripts_stop(void);
