#include "communicator.h"

#include "rccl/forwarding.h"

// In dozes. An abort waits no longer for a stream that something else holds up.
enum { ABORT_PATIENCE = 50 };
enum { LEAST_STAGING = 1 << 20 };

struct communicator *communicator_hold(struct communicator *communicator) {
    communicator->holds++;
    return communicator;
}

void communicator_release(struct communicator *communicator) {
    if (--communicator->holds)
        return;
    clique_unmap(&communicator->clique);
    for (struct registration *first; (first = LIST_FIRST(&communicator->registrations)); free(first))
        LIST_REMOVE(first, in_list);
    free(communicator->premultipliers);
    free(communicator);
}

// Lets this thread allocate and wait while a stream is being captured. Returns the mode that it had.
static int set_capture_mode(int mode) {
    cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

ncclResult_t communicator_reserve_staging(struct communicator *communicator, size_t bytes) {
    size_t present = communicator->staging ? communicator->staging->bytes : 0;
    if (bytes <= present)
        return SUCCESS;
    struct staging *staging = malloc(sizeof *staging);
    NEED_MEMORY(staging);
    *staging = (struct staging){.bytes = MAX(bytes, MAX(2 * present, LEAST_STAGING)),
                                .outgrown = communicator->staging};
    int mode = set_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    ncclResult_t status =
        CUDA(cuMemHostAlloc((void **)&staging->memory, staging->bytes, CU_MEMHOSTALLOC_DEVICEMAP));
    set_capture_mode(mode);
    if (status)
        free(staging);
    else
        communicator->staging = staging;
    return status;
}

static void reach(struct communicator *communicator, enum stage stage) {
    communicator->stage = stage;
    wake_all(&communicator->stage);
}

static void await_stage(struct communicator *communicator, enum stage wanted, uint64_t most_dozes) {
    for (unsigned stage; (stage = communicator->stage) < wanted && most_dozes--;)
        doze(&communicator->stage, stage);
}

static ncclResult_t create_events(struct communicator *communicator) {
    TRY(CUDA(cuCtxSetCurrent(communicator->context)));
    TRY(CUDA(cuEventCreate(&communicator->last_operation, CU_EVENT_DISABLE_TIMING)));
    return CUDA(cuEventCreate(&communicator->last_captured, CU_EVENT_DISABLE_TIMING));
}

static void clean_up(struct communicator *communicator) {
    if (communicator->clique.error)  // RCCL's kernels would wait for a rank that has failed.
        rccl_leave(communicator->rccl_number, true);
    pthread_mutex_lock(&communicator->enqueuing);
    cuEventSynchronize(communicator->last_operation);
    rccl_leave(communicator->rccl_number, false);
    clique_leave(&communicator->clique);
    reach(communicator, DRAINED);
    for (struct staging *staging; (staging = communicator->staging); free(staging)) {
        communicator->staging = staging->outgrown;
        cuMemFreeHost(staging->memory);
    }
    cuEventDestroy_v2(communicator->last_operation);
    cuEventDestroy_v2(communicator->last_captured);
    pthread_mutex_unlock(&communicator->enqueuing);
}

static void *stand_for_rank(void *argument) {
    struct communicator *communicator = argument;
    set_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    ncclResult_t status = create_events(communicator);
    if (status) {
        meeting_withdraw(&communicator->id);
    } else {
        if (communicator->clique.size > 1)
            communicator->clique.seat = rccl_describe_rank(communicator->device);
        status = clique_join(&communicator->clique, &communicator->id, communicator->context)
                     ?: rccl_join(&communicator->clique, &communicator->rccl_number);
    }
    if (status)
        clique_fail(&communicator->clique, status);
    reach(communicator, JOINED);
    while (sem_wait(&communicator->closing))
        continue;
    clean_up(communicator);
    reach(communicator, CLOSED);
    communicator_release(communicator);
    return NULL;
}

ncclResult_t communicator_open(ncclComm_t *result, const ncclUniqueId *id, int size, int rank,
                               CUcontext context, bool is_blocking) {
    CUdevice device;
    TRY(CUDA(cuCtxGetDevice_v2(&device, context)));
    struct communicator *communicator = malloc(sizeof *communicator);
    NEED_MEMORY(communicator);
    *communicator = (struct communicator){.mark = LIVE_COMMUNICATOR,
                                          .process = getpid(),
                                          .holds = 2,  // The program's and the thread's.
                                          .clique = {.size = size, .rank = rank},
                                          .id = *id,
                                          .context = context,
                                          .device = device,
                                          .is_blocking = is_blocking,
                                          .enqueuing = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&communicator->closing, false, 0);
    ncclResult_t status = start_thread(stand_for_rank, communicator);
    if (status)
        free(communicator);
    else
        *result = communicator;
    return status;
}

ncclResult_t communicator_await(struct communicator *communicator) {
    await_stage(communicator, JOINED, UINT64_MAX);
    return communicator->clique.error;
}

// A thread may abort a communicator that another is closing, and only one of them has the program's hold.
static void end(struct communicator *communicator, enum stage awaited, uint64_t most_dozes) {
    communicator_hold(communicator);
    bool is_first = !atomic_exchange(&communicator->is_closing, true);
    if (is_first)
        sem_post(&communicator->closing);
    await_stage(communicator, awaited, most_dozes);
    if (is_first) {
        *(volatile uint32_t *)&communicator->mark = 0;
        communicator->holds--;
    }
    communicator_release(communicator);
}

void communicator_close(struct communicator *communicator) {
    end(communicator, CLOSED, UINT64_MAX);
}

void communicator_abort(struct communicator *communicator) {
    clique_fail(&communicator->clique, INVALID_USAGE);
    rccl_leave(communicator->rccl_number, true);
    end(communicator, DRAINED, ABORT_PATIENCE);
}

EXPORT ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t *error) {
    ENTER();
    EXPECT_COMMUNICATOR(communicator);
    EXPECT_THAT(error, "a place for the answer");
    *error = communicator->stage == JOINING ? IN_PROGRESS : communicator->clique.error ?: rccl_error(communicator->rccl_number);
    return SUCCESS;
}

#define QUERY(name, field)                                                                                   \
    EXPORT ncclResult_t name(ncclComm_t communicator, int *answer) {                                         \
        ENTER();                                                                                             \
        EXPECT_COMMUNICATOR(communicator);                                                                   \
        EXPECT_THAT(answer, "a place for the answer");                                                       \
        *answer = communicator->field;                                                                       \
        return SUCCESS;                                                                                      \
    }
QUERY(ncclCommCount, clique.size)
QUERY(ncclCommUserRank, clique.rank)
QUERY(ncclCommCuDevice, device)
