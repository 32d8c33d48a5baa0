#include "group.h"

static __thread struct {
    unsigned depth;
    ncclResult_t error;
    struct call *calls;
    struct errand *errands;
    size_t call_count, errand_count;
} group;

// Makes room for one more. An array is doubled whenever its count is a power of two.
static void *with_room(void *array, size_t count, size_t size) {
    return count & (count - 1) ? array : realloc(array, MAX(2 * count, 1) * size);
}

ncclResult_t group_add_call(struct call call) {
    struct call *calls = with_room(group.calls, group.call_count, sizeof call);
    NEED_MEMORY(calls);
    communicator_hold(call.communicator);
    (group.calls = calls)[group.call_count++] = call;
    return SUCCESS;
}

ncclResult_t group_add_errand(struct errand errand) {
    struct errand *errands = with_room(group.errands, group.errand_count, sizeof errand);
    NEED_MEMORY(errands);
    communicator_hold(errand.communicator);
    (group.errands = errands)[group.errand_count++] = errand;
    return SUCCESS;
}

// A group's communicators, each once, and the steps of each of their contexts.
struct launch {
    struct communicator **communicators;
    struct steps *contexts;
    size_t communicator_count, context_count;
};

static struct steps *steps_of(struct launch *launch, CUcontext context) {
    size_t i = 0;
    while (i < launch->context_count && launch->contexts[i].context != context)
        i++;
    launch->context_count += i == launch->context_count;
    launch->contexts[i].context = context;
    return &launch->contexts[i];
}

static ncclResult_t plan_communicator(struct launch *launch, struct communicator *communicator) {
    if (communicator->clique.error || communicator->is_closing)
        return communicator->clique.error
                   ?: complain(INVALID_USAGE, "NCCL's communicator has been destroyed");
    TRY(CUDA(cuCtxPushCurrent_v2(communicator->context)));
    ncclResult_t status =
        plan_calls(steps_of(launch, communicator->context), communicator, group.calls, group.call_count);
    cuCtxPopCurrent_v2(&(CUcontext){});
    return status;
}

// The contexts take turns, so that a call which waits for one device never keeps its peers from their part.
static ncclResult_t enqueue_all(struct launch *launch) {
    for (bool is_any_left = true; is_any_left;) {
        is_any_left = false;
        for (struct steps *steps = launch->contexts; steps < launch->contexts + launch->context_count;
             steps++) {
            if (steps->enqueued < steps->count)
                TRY(steps_enqueue_some(steps));
            is_any_left |= steps->enqueued < steps->count;
        }
    }
    return SUCCESS;
}

static ncclResult_t launch_calls(void) {
    SCOPED struct communicator **communicators = calloc(group.call_count, sizeof *communicators);
    SCOPED struct steps *contexts = calloc(group.call_count, sizeof *contexts);
    NEED_MEMORY(communicators && contexts);
    struct launch launch = {communicators, contexts};
    ncclResult_t status = SUCCESS;
    for (size_t call = 0; call < group.call_count && !status; call++) {
        struct communicator *communicator = group.calls[call].communicator;
        size_t i = 0;
        while (i < launch.communicator_count && communicators[i] != communicator)
            i++;
        if (i < launch.communicator_count)
            continue;
        communicator_await(communicator);
        pthread_mutex_lock(&communicator->enqueuing);
        communicators[launch.communicator_count++] = communicator;
        status = plan_communicator(&launch, communicator);
    }
    bool has_begun = !status;
    status = status ?: enqueue_all(&launch);
    for (size_t i = 0; i < launch.communicator_count; i++) {
        // The other ranks would wait for the part that could not be enqueued.
        if (status && (has_begun || status != INVALID_USAGE))
            clique_fail(&communicators[i]->clique, status);
        pthread_mutex_unlock(&communicators[i]->enqueuing);
    }
    for (size_t i = 0; i < launch.context_count; i++)
        steps_free(&contexts[i]);
    return status;
}

static ncclResult_t finish(void) {
    ncclResult_t status = group.error ?: group.call_count ? launch_calls() : SUCCESS;
    for (size_t i = 0; i < group.call_count; i++)
        communicator_release(group.calls[i].communicator);
    for (size_t i = 0; i < group.errand_count; i++) {
        struct errand errand = group.errands[i];
        if (group.error && errand.meets)
            clique_fail(&errand.communicator->clique, group.error);
        ncclResult_t outcome = errand.run(&errand);
        status = status ?: outcome;
        communicator_release(errand.communicator);
    }
    free(group.calls);
    free(group.errands);
    memset(&group, 0, sizeof group);
    return status;
}

void group_begin(void) {
    group.depth++;
}

ncclResult_t group_end(ncclResult_t status) {
    group.error = group.error ?: status;
    return --group.depth ? status : finish();
}

EXPORT ncclResult_t ncclGroupStart(void) {
    group_begin();
    return SUCCESS;
}

EXPORT ncclResult_t ncclGroupEnd(void) {
    return group.depth ? group_end(SUCCESS)
                       : complain(INVALID_USAGE, "ncclGroupEnd expects an ncclGroupStart before it");
}
