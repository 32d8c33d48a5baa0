#include "steps.h"

#include "rccl/forwarding.h"

static const char combine_ptx[] = {
#embed "combine_ranks.ptx" suffix(, 0)
};
static struct kernels combine_kernels = {.ptx = combine_ptx};

enum { THREADS = 256, MOST_COMBINING_BLOCKS = 4096 };

static const struct {
    int size, arithmetic;
} elements[ELEMENTS] = {
    [I8] = {1, R_64I},  [U8] = {1, R_64I},   [I32] = {4, R_64I},  [U32] = {4, R_64I},
    [I64] = {8, R_64I}, [U64] = {8, R_64I},  [F16] = {2, R_32F},  [F32] = {4, R_32F},
    [F64] = {8, R_64F}, [BF16] = {2, R_32F}, [E4M3] = {1, R_32F}, [E5M2] = {1, R_32F},
};

int element_size(enum element element) {
    return elements[element].size;
}

struct parcel *parcel_new(struct communicator *communicator, enum channel channel, size_t most) {
    struct parcel *parcel = malloc(sizeof *parcel + most * sizeof *parcel->messages);
    SET_OPTIONAL(parcel,
                 ((struct parcel){.communicator = communicator_hold(communicator), .channel = channel}));
    return parcel;
}

static void parcel_free(void *argument) {
    struct parcel *parcel = argument;
    communicator_release(parcel->communicator);
    free(parcel);
}

// A failure stays with the communicator, for ncclCommGetAsyncError, and the stream goes on.
static void deliver(void *argument) {
    struct parcel *parcel = argument;
    exchange(&parcel->communicator->clique, parcel->channel, parcel->messages, parcel->count);
}

static void deliver_once(void *parcel) {
    deliver(parcel);
    parcel_free(parcel);
}

struct capture {
    int status;
    uint64_t id;
    CUgraph graph;
};

static ncclResult_t find_capture(CUstream stream, struct capture *capture) {
    return CUDA(
        cuStreamGetCaptureInfo_v2(stream, &capture->status, &capture->id, &capture->graph, NULL, NULL));
}

// Takes the parcel from the step once something else will free it.
static ncclResult_t enqueue_exchange(struct step *step) {
    struct parcel *parcel = step->parcel;
    struct capture capture;
    TRY(find_capture(step->stream, &capture));
    if (!capture.status) {
        TRY(CUDA(cuLaunchHostFunc(step->stream, deliver_once, parcel)));
        step->parcel = NULL;
        return SUCCESS;
    }
    CUuserObject owner;
    TRY(CUDA(cuUserObjectCreate(&owner, parcel, parcel_free, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)));
    step->parcel = NULL;
    ncclResult_t status = CUDA(cuGraphRetainUserObject(capture.graph, owner, 1, 0));
    cuUserObjectRelease(owner, 1);
    return status ? status : CUDA(cuLaunchHostFunc(step->stream, deliver, parcel));
}

// A graph orders its own operations by edges, and itself among all others by nodes for the event.
static ncclResult_t await_last(struct step *step) {
    struct communicator *communicator = step->communicator;
    struct capture capture;
    TRY(find_capture(step->stream, &capture));
    if (capture.status && capture.id == communicator->last_capture)
        TRY(CUDA(cuStreamWaitEvent(step->stream, communicator->last_captured, 0)));
    unsigned flags = capture.status ? CU_EVENT_WAIT_EXTERNAL : 0;
    return CUDA(cuStreamWaitEvent(step->stream, communicator->last_operation, flags));
}

static ncclResult_t mark_end(struct step *step) {
    struct communicator *communicator = step->communicator;
    struct capture capture;
    TRY(find_capture(step->stream, &capture));
    unsigned flags = capture.status ? CU_EVENT_RECORD_EXTERNAL : 0;
    TRY(CUDA(cuEventRecordWithFlags(communicator->last_operation, step->stream, flags)));
    if (!capture.status)
        return SUCCESS;
    communicator->last_capture = capture.id;
    return CUDA(cuEventRecord(communicator->last_captured, step->stream));
}

static ncclResult_t enqueue_copy(struct step *step) {
    return CUDA(cuMemcpyAsync((CUdeviceptr)step->copy.to, (CUdeviceptr)step->copy.from, step->copy.bytes,
                              step->stream));
}

static ncclResult_t enqueue_combination(struct step *step) {
    struct combination *work = &step->combination;
    struct extent grid = {MIN(divide_up(work->count, THREADS), MOST_COMBINING_BLOCKS)};
    return CUDA(gpu_launch(&combine_kernels, "combine", elements[work->element].arithmetic, grid,
                           (struct extent){THREADS}, work, step->stream));
}

static ncclResult_t enqueue_forwarded(struct step *step) {
    return rccl_enqueue(step->stream, step->forwarded);
}

static void discard(struct step *step) {
    if (step->kind == FORWARD)
        free(step->forwarded);
    if (step->kind == EXCHANGE && step->parcel)
        parcel_free(step->parcel);
}

ncclResult_t steps_add(struct steps *steps, struct step step) {
    if (steps->count == steps->room) {
        size_t room = 2 * steps->room + 16;
        struct step *all = realloc(steps->all, room * sizeof *all);
        if (!all)
            discard(&step);
        NEED_MEMORY(all);
        steps->all = all;
        steps->room = room;
    }
    steps->all[steps->count++] = step;
    return SUCCESS;
}

ncclResult_t steps_enqueue_some(struct steps *steps) {
    static ncclResult_t (*const enqueue[])(struct step *) = {
        [AWAIT_LAST] = await_last,       [MARK_END] = mark_end,         [COPY] = enqueue_copy,
        [COMBINE] = enqueue_combination, [EXCHANGE] = enqueue_exchange, [FORWARD] = enqueue_forwarded,
    };
    TRY(CUDA(cuCtxPushCurrent_v2(steps->context)));
    ncclResult_t status = SUCCESS;
    for (bool has_exchanged = false; !status && !has_exchanged && steps->enqueued < steps->count;) {
        struct step *step = &steps->all[steps->enqueued++];
        status = enqueue[step->kind](step);
        has_exchanged = step->kind == EXCHANGE;
    }
    cuCtxPopCurrent_v2(&(CUcontext){});
    return status;
}

void steps_free(struct steps *steps) {
    for (size_t i = 0; i < steps->count; i++)
        discard(&steps->all[i]);
    free(steps->all);
}
