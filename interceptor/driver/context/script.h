// Some work needs the host in the middle: a conditional node, or a copy or fill of host memory. So that the
// calling thread need not wait for it, its calls of HIP are written down as a script. A helper thread plays
// that in a side stream while the stream itself is held.
#pragma once

#include "../core/thread.h"
#include "../device/device.h"
#include "activity.h"

struct script;
struct step;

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

// This thread's work for streams goes into the script until script_end. NULL when memory is short.
struct script *script_begin(const struct device *device, hipStream_t side);
void script_end(void);

// These are for the thread that is writing a script.
CUresult script_add(void *function, const uintptr_t words[STEP_WORDS]);
// Zeroed memory that lasts as long as the script, or NULL.
void *script_allocate(size_t size);
// The same, and `release` is called with it when the script is cleared up.
void *script_keep(size_t size, void (*release)(void *bytes));
// The script destroys the event.
CUresult script_keep_event(hipEvent_t event);
// Has later steps written to another list, and gives the place where they would have gone.
struct step **script_redirect(struct step **place);

// A script that has been written is either played whole, by a helper thread, or discarded.
CUresult script_play_whole(void *script);
void script_discard(struct script *script);
CUresult script_play(const struct step *first);
// Clears up after those that have been played.
void scripts_collect(void);
// As the process ends.
void scripts_stop(void);
