#include "provisions.h"

#include <stdatomic.h>

// Another stream's capture may forbid allocating and waiting, although neither concerns it.
static int relax(void) {
    int mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

static void restore_mode(int *mode) {
    cuThreadExchangeStreamCaptureMode(mode);
}
#define RELAXED() __attribute__((cleanup(restore_mode))) int earlier_mode = relax()

// Freeing

// A graph's destructors may not call the driver, so the next plan that is made or destroyed frees these.
static struct provisions *_Atomic abandoned;

static void let_go(void *data) {
    struct provisions *provisions = data;
    if (--provisions->holders)
        return;
    provisions->next = abandoned;
    while (!atomic_compare_exchange_weak(&abandoned, &provisions->next, provisions))
        continue;
}

// After a reset, the address may belong to someone else.
static void free_memory(const struct provisions *owner, CUdeviceptr *memory) {
    RELAXED();
    uint64_t id;
    if (*memory && !cuCtxGetId(owner->context, &id) && id == owner->context_id)
        cuMemFree_v2(*memory);
    *memory = 0;
}

static void free_work(struct provisions *provisions) {
    free_memory(provisions, &provisions->work);
    free_memory(provisions, &provisions->in_hipfft.area);
}

static void free_abandoned(void) {
    for (struct provisions *each = atomic_exchange(&abandoned, NULL), *next; each; each = next) {
        free_work(each);
        free_memory(each, &each->preparation.tables);
        hipfft_destroy(each->in_hipfft);
        next = each->next;
        free(each);
    }
}

void provisions_free_work(struct provisions *list) {
    for (; list; list = list->next)
        if (list->holders == 1)
            free_work(list);
}

void provisions_release(struct provisions *list) {
    for (struct provisions *next; list; list = next)
        next = list->next, let_go(list);
    free_abandoned();
}

// Making

static int complete_here(struct provisions *provisions, const struct problem *problem, bool allocates) {
    size_t bytes = allocates && !provisions->work ? work_bytes(problem) : 0;
    REQUIRE_OR(!bytes || !cuMemAlloc_v2(&provisions->work, bytes), ALLOC_FAILED);
    int status = prepare(problem, &provisions->preparation);
    if (status)
        free_memory(provisions, &provisions->preparation.tables);
    return status;
}

int provisions_complete(struct provisions *provisions, const struct problem *problem, bool allocates) {
    if (provisions->preparation.tables)
        return SUCCESS;
    RELAXED();
    TRY(STATUS_OF(cuCtxPushCurrent_v2(provisions->context)));
    int status = complete_here(provisions, problem, allocates);
    cuCtxPopCurrent_v2(NULL);
    return status;
}

int provisions_find(struct provisions **list, CUstream stream, const struct problem *problem, bool allocates,
                    struct provisions **found) {
    struct provisions fresh = {.holders = 1, .next = *list};
    TRY(STATUS_OF(cuStreamGetCtx(stream, &fresh.context) ?: cuCtxGetId(fresh.context, &fresh.context_id)));
    for (*found = *list; *found; *found = (*found)->next)
        if ((*found)->context_id == fresh.context_id)
            return SUCCESS;
    free_abandoned();
    REQUIRE_OR(*found = duplicate(&fresh, sizeof fresh), ALLOC_FAILED);
    *list = *found;
    RELAXED();
    TRY(STATUS_OF(cuCtxPushCurrent_v2(fresh.context)));
    (*found)->in_hipfft = hipfft_plan(problem, allocates);
    return STATUS_OF(cuCtxPopCurrent_v2(NULL));
}

int provisions_lend(struct provisions *provisions, CUstream stream) {
    int state;
    uint64_t capture;
    CUgraph graph;
    CUuserObject holder;
    TRY(STATUS_OF(cuStreamGetCaptureInfo_v2(stream, &state, &capture, &graph, NULL, NULL)));
    if (state != CU_STREAM_CAPTURE_STATUS_ACTIVE || capture == provisions->last_capture)
        return SUCCESS;
    TRY(STATUS_OF(cuUserObjectCreate(&holder, provisions, let_go, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)));
    provisions->holders++;
    CUresult result = cuGraphRetainUserObject(graph, holder, 1, 0);
    cuUserObjectRelease(holder, 1);
    provisions->last_capture = result ? 0 : capture;
    return STATUS_OF(result);
}
