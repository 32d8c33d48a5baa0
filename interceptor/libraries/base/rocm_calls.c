#include <stdatomic.h>

#include "rocm.h"

// A handle owns a workspace, so each stream has its own.
struct stream_handle {
    struct native_state state;
    struct rocm_library *library;
    struct rocm_handle own;
};

static void release_handle(struct native_state *state) {
    SCOPED struct stream_handle *kept = (struct stream_handle *)state;
    if (kept->own.handle)
        kept->library->destroy_handle(kept->own.handle);
}

static struct rocm_handle *handle_of_stream(struct rocm_library *library,
                                            struct native_state *_Atomic *states) {
    for (struct native_state *state = *states; state; state = state->next)
        if (state->release == release_handle && ((struct stream_handle *)state)->library == library)
            return &((struct stream_handle *)state)->own;
    struct stream_handle fresh = {{.release = release_handle}, library, {PTHREAD_MUTEX_INITIALIZER}};
    struct stream_handle *kept = duplicate(&fresh, sizeof fresh);
    // Other libraries add to the list under other locks.
    while (kept && !atomic_compare_exchange_weak(states, &kept->state.next, &kept->state))
        continue;
    return kept ? &kept->own : NULL;
}

static int create_if_missing(const struct rocm_library *library, struct rocm_handle *own, void *stream) {
    void *handle = own->handle;
    int status = handle ? 0 : library->create_handle(&handle, stream);
    if (status && handle)
        library->destroy_handle(handle);
    own->handle = status ? NULL : handle;
    return status;
}

static CUresult outcome_of(const struct rocm_call *call, int status) {
    if (status)
        say_once("%s refused %s with status %d", call->library->name, call->subject, status);
    return status ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

// A call may wait for its stream, so it holds no lock that another stream needs.
static CUresult run_call(const struct native_work *work, void *stream, struct native_state *_Atomic *states) {
    const struct rocm_call *call = (const struct rocm_call *)work;
    struct rocm_library *library = call->library;
    if (!library->create_handle)
        return outcome_of(call, call->perform(call, NULL, stream));
    pthread_mutex_lock(&library->lock);
    struct rocm_handle *own = handle_of_stream(library, states);
    pthread_mutex_unlock(&library->lock);
    REQUIRE_MEMORY(own);
    pthread_mutex_lock(&own->lock);
    int status = create_if_missing(library, own, stream) ?: call->perform(call, own->handle, stream);
    pthread_mutex_unlock(&own->lock);
    return outcome_of(call, status);
}

CUresult rocm_call(CUstream stream, struct rocm_call *call, size_t size) {
    call->work = (struct native_work){run_call, size};
    return rocm_submit(stream, &call->work);
}

bool rocm_plan(struct rocm_library *library, CUstream stream, int (*ask)(void *question, void *handle),
               void *question) {
    struct rocm_service *service = rocm_service(library, stream);
    if (!service)
        return false;
    struct rocm_handle *planner = &service->planner;
    pthread_mutex_lock(&planner->lock);
    int status = create_if_missing(library, planner, NULL) ?: ask(question, planner->handle);
    pthread_mutex_unlock(&planner->lock);
    return !status;
}
