#include "script.h"

#include <unistd.h>

#include "hold.h"
#include "../module/library.h"
#include "side_stream.h"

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

static void *add_belonging(size_t size, void (*release)(void *bytes)) {
    struct script *script = this_thread.script;
    struct belonging *belonging = calloc(1, sizeof *belonging + size);
    if (!belonging)
        return NULL;
    *belonging = (struct belonging){script->belongings, release};
    script->belongings = belonging;
    return belonging->bytes;
}

void *script_allocate(size_t size) {
    return add_belonging(size, NULL);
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

struct tally {
    CUkernel kernel;
    uint64_t launches;
};

static int count_launch(struct tally *tally) {
    tally->launches++;
    return CUDA_SUCCESS;
}

static void report_launches(void *bytes) {
    const struct tally *tally = bytes;
    struct kernel *kernel = handle_find(tally->kernel, KIND_KERNEL);
    for (uint64_t i = 0; kernel && !kernel->launches.unwanted && i < tally->launches; i++)
        report_launch(&kernel->launches, kernel->name);
}

CUresult script_count_launch(const struct kernel *kernel) {
    struct tally *tally = add_belonging(sizeof *tally, report_launches);
    REQUIRE_MEMORY(tally);
    tally->kernel = kernel->object.handle;
    return SCRIPT_CALL(count_launch, tally);
}

static void destroy_event(void *bytes) {
    HIP(EventDestroy, *(hipEvent_t *)bytes);
}

CUresult script_keep_event(hipEvent_t event) {
    hipEvent_t *kept = add_belonging(sizeof *kept, destroy_event);
    REQUIRE_MEMORY(kept);
    *kept = event;
    return CUDA_SUCCESS;
}

static void release_side_stream(void *bytes) {
    (*(struct stream **)bytes)->loan.scripts--;
}

CUresult script_keep_side_stream(struct stream *side) {
    struct stream **kept = add_belonging(sizeof *kept, release_side_stream);
    REQUIRE_MEMORY(kept);
    (*kept = side)->loan.scripts++;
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

static CUresult play(void *data) {
    struct script *script = data;
    playing++;
    CUresult result = play_to_the_end(script);
    playing--;
    script->is_done = true;
    return result;
}

static CUresult write_and_hold(const struct operation *operation, struct stream *side,
                               struct stream *stream) {
    struct script *script = calloc(1, sizeof *script);
    REQUIRE_MEMORY(script);
    *script = (struct script){
        .end = &script->first, .hip_device = stream->context->device->hip_ordinal, .side = side->hip};
    LIST_INSERT_HEAD(&scripts, script, in_process);
    this_thread.script = script;
    CUresult result = side->loan.is_out ? script_keep_side_stream(side) : CUDA_SUCCESS;
    result = result ?: kind_of(operation)->run(operation, side);
    this_thread.script = NULL;
    if ((result = result ?: stream_hold(stream, play, script)))
        script->is_done = true;
    return result;
}

CUresult script_run_later(const struct operation *operation, struct stream *stream) {
    scripts_collect();
    struct context *context = stream->context;
    // Copies and fills wait for nothing once they are played, so all of them can share one stream.
    if (operation->type != CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        TRY(device_provide_transfer_stream(context->device));
        struct stream transfers = {.context = context, .hip = context->device->transfer_stream};
        return write_and_hold(operation, &transfers, stream);
    }
    struct stream *side = side_stream_borrow(stream, context, FOR_A_SCRIPT);
    if (!side) {
        TRY(stream_wait(stream));
        return kind_of(operation)->run(operation, stream);
    }
    CUresult result = write_and_hold(operation, side, stream);
    side_stream_return(side);
    return result;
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
