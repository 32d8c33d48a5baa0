#include "synchronize.h"

#include "../context/activity.h"
#include "../context/context_use.h"
#include "../memory/pool.h"
#include "stream.h"

static bool all_contexts_are_idle(void) {
    struct context *context;
    LIST_FOREACH(context, &contexts, in_process)
        if (!context_is_idle(context))
            return false;
    return true;
}

// Only while the context is idle, or synchronising one stream would wait for the others. Any device may use a
// pool of the host or of a peer, and freeing its blocks waits for other devices too.
static void pools_release_excess(struct context *context) {
    struct blocks taken = {0};
    struct pool *pool;
    LIST_FOREACH(pool, &pools, in_process) {
        bool has_excess = pool->reserved.current > pool->release_threshold && !LIST_EMPTY(&pool->spare);
        if (has_excess &&
            (pool->device == context->device ? context_is_idle(context) : all_contexts_are_idle()))
            pool_take_spare(pool, pool->release_threshold, &taken);
    }
    pool_free_blocks(&taken);
}

void context_release_spare(struct context *context) {
    streams_release_retired(context);
    pools_release_excess(context);
}

CUresult context_synchronize(struct context *context) {
    TRY(context_after_wait(context, HIP_WAIT(DeviceSynchronize)));
    context_release_spare(context);
    return CUDA_SUCCESS;
}
