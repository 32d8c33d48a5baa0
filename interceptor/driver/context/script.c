#include "script.h"

#include <stdatomic.h>
#include <unistd.h>

enum { EXIT_PATIENCE_MS = 1000 };

struct step {
    struct step *next;
    int (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                    uintptr_t, uintptr_t, uintptr_t);
    uintptr_t words[STEP_WORDS];
};

// Memory that a script owns, and what else has to be done when that goes.
struct belonging {
    struct belonging *next;
    void (*release)(void *bytes);
    _Alignas(16) char bytes[];
};

struct script {
    LIST_ENTRY(script) in_process;
    struct step *first, **end;
    struct belonging *belongings;
    int hip_device;
    hipStream_t side;
    atomic_bool is_done;
};

static LIST_HEAD(, script) scripts;
static atomic_uint playing;
static atomic_bool stopped;

// Writing

struct script *script_begin(const struct device *device, hipStream_t side) {
    struct script *script = calloc(1, sizeof *script);
    if (!script)
        return NULL;
    *script = (struct script){.end = &script->first, .hip_device = device->hip_ordinal, .side = side};
    LIST_INSERT_HEAD(&scripts, script, in_process);
    return this_thread.script = script;
}

void script_end(void) {
    this_thread.script = NULL;
}

void *script_keep(size_t size, void (*release)(void *bytes)) {
    struct script *script = this_thread.script;
    struct belonging *belonging = calloc(1, sizeof *belonging + size);
    if (!belonging)
        return NULL;
    *belonging = (struct belonging){script->belongings, release};
    script->belongings = belonging;
    return belonging->bytes;
}

void *script_allocate(size_t size) {
    return script_keep(size, NULL);
}

struct step **script_redirect(struct step **place) {
    struct step **before = this_thread.script->end;
    this_thread.script->end = place;
    return before;
}

CUresult script_add(void *function, const uintptr_t words[STEP_WORDS]) {
    struct step *step = script_allocate(sizeof *step);
    REQUIRE_MEMORY(step);
    step->function = function;
    memcpy(step->words, words, sizeof step->words);
    *script_redirect(&step->next) = step;
    return CUDA_SUCCESS;
}

static void destroy_event(void *bytes) {
    HIP(EventDestroy, *(hipEvent_t *)bytes);
}

CUresult script_keep_event(hipEvent_t event) {
    hipEvent_t *kept = script_keep(sizeof *kept, destroy_event);
    REQUIRE_MEMORY(kept);
    *kept = event;
    return CUDA_SUCCESS;
}

// Playing

CUresult script_play(const struct step *first) {
    for (const struct step *step = first; step && !stopped; step = step->next) {
        const uintptr_t *w = step->words;
        TRY(error_of_hip(step->function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10])));
    }
    return stopped ? CUDA_ERROR_DEINITIALIZED : CUDA_SUCCESS;
}

static CUresult play_to_the_end(const struct script *script) {
    REQUIRE_OR(!stopped, CUDA_ERROR_DEINITIALIZED);
    TRY(HIP(SetDevice, script->hip_device));
    TRY(script_play(script->first));
    return HIP(StreamSynchronize, script->side);
}

CUresult script_play_whole(void *data) {
    struct script *script = data;
    playing++;
    CUresult result = play_to_the_end(script);
    playing--;
    script->is_done = true;
    return result;
}

void script_discard(struct script *script) {
    script->is_done = true;
}

void scripts_collect(void) {
    for (struct script *script = LIST_FIRST(&scripts), *next; script; script = next) {
        next = LIST_NEXT(script, in_process);
        if (!script->is_done)
            continue;
        while (script->belongings) {
            SCOPED struct belonging *belonging = script->belongings;
            script->belongings = belonging->next;
            if (belonging->release)
                belonging->release(belonging->bytes);
        }
        LIST_REMOVE(script, in_process);
        free(script);
    }
}

void scripts_stop(void) {
    stopped = true;
    for (int waited_ms = 0; playing && waited_ms < EXIT_PATIENCE_MS; waited_ms++)
        usleep(1000);
}
