#include "context_lifetime.h"

#include <time.h>
#include <unistd.h>

#include "../context/activity.h"
#include "../context/context_use.h"
#include "../context/device_runtime.h"
#include "../context/peer.h"
#include "../context/settings.h"
#include "../context/storage.h"
#include "../core/generation.h"
#include "../graph/captured_graph.h"
#include "../memory/import.h"
#include "../module/loading.h"
#include "../stream/side_stream.h"
#include "../texture/array.h"
#include "../texture/texture_object.h"

enum { OUTPUT_PATIENCE_SECONDS = 30 };

CUresult context_activate(struct context *context) {
    static uint64_t last_id;
    TRY(stream_new_legacy(context));
    context->id = ++last_id;
    context->sticky_error = context->late_error = CUDA_SUCCESS;
    context_reset_settings(context);
    context->active = true;
    return CUDA_SUCCESS;
}

void context_deactivate(struct context *context) {
    CUcontext handle = context->object.handle;
    context_destroy_storage(context);
    if (handle_find(handle, KIND_CONTEXT) != context || !context->active || context->closing)
        return;  // Another thread got there while the runtime's destructors ran.
    context->closing = true;
    generations.plans++;
    object_await_sole_use(&context->object);
    device_select(context->device);
    context_after_wait(context, HIP_WAIT(DeviceSynchronize));

    while (!LIST_EMPTY(&context->modules))
        module_unload(LIST_FIRST(&context->modules));
    for (struct stream *stream; (stream = LIST_FIRST(&context->streams));) {
        stream_capture_abandon(stream);
        stream_destroy(stream);
    }
    side_streams_release(context);
    while (!LIST_EMPTY(&context->events))
        event_destroy(LIST_FIRST(&context->events));
    textures_release(context);
    arrays_release(context);
    imports_release(context);
    while (!LIST_EMPTY(&context->allocations))
        allocation_free(LIST_FIRST(&context->allocations));
    device_runtime_release(&context->runtime);
    context_forget_peers(context);
    context->active = context->closing = false;
    driver_wake_all();
    if (!context_is_primary(context)) {
        LIST_REMOVE(context, in_process);
        object_delete(&context->object);
    }
}

void stream_end(struct stream *stream) {
    stream_withdraw(stream);
    stream_capture_abandon(stream);
    stream_retire(stream);
}

void contexts_forget_thread(void) {
    generations.streams++;
    for (struct context *context = LIST_FIRST(&contexts); context;) {
        struct stream *own = context->closing ? NULL : stream_of_this_thread(context);
        if (own && context_pin(context) == CUDA_SUCCESS)
            stream_end(own);
        context = LIST_NEXT(context, in_process);
    }
}

// Waits for kernels that may still print, but not for ever: a program may leave an endless one running.
void contexts_finish_output(void) {
    time_t deadline = time(NULL) + OUTPUT_PATIENCE_SECONDS;
    struct context *context;
    LIST_FOREACH(context, &contexts, in_process) {
        if (!context->runtime.messages || context->closing || device_select(context->device))
            continue;
        while (!context_is_idle(context) && time(NULL) < deadline)
            usleep(1000);
    }
}
