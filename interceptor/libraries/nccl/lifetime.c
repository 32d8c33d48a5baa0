// Making, splitting and ending communicators.
#include "group.h"

// The start that every release of NCCL gives its configuration. The rest tunes NVIDIA's transports.
typedef struct {
    size_t size;
    unsigned magic, version;
    int blocking;
} ncclConfig_t;

enum { NO_COLOR = -1, UNDEFINED = INT32_MIN };

// `is_blocking` keeps its value unless the configuration sets it.
static ncclResult_t read_configuration(const ncclConfig_t *configuration, bool *is_blocking) {
    if (!configuration)
        return SUCCESS;
    EXPECT_THAT(configuration->magic == 0xcafebeef, "a configuration that began as NCCL_CONFIG_INITIALIZER");
    int blocking = configuration->blocking;
    EXPECT_THAT(blocking == UNDEFINED || blocking == 0 || blocking == 1, "`blocking` to be 0 or 1");
    *is_blocking = blocking == UNDEFINED ? *is_blocking : blocking;
    return SUCCESS;
}

static ncclResult_t await_ranks(struct errand *errand) {
    ncclResult_t status = communicator_await(errand->communicator);
    if (status) {
        communicator_close(errand->communicator);
        *errand->result = NULL;
    }
    return status;
}

static ncclResult_t join(ncclComm_t *result, const ncclUniqueId *id, int size, int rank, CUcontext context,
                         bool is_blocking, bool awaits) {
    ncclResult_t status = communicator_open(result, id, size, rank, context, is_blocking);
    if (status) {
        meeting_withdraw(id);
        return status;
    }
    status =
        awaits ? group_add_errand((struct errand){await_ranks, *result, result, .meets = true}) : SUCCESS;
    if (status) {
        communicator_abort(*result);
        *result = NULL;
    }
    return status;
}

static ncclResult_t check_size(int size) {
    EXPECT_THAT(size > 0, "at least one rank");
    return size <= MOST_RANKS
               ? SUCCESS
               : complain(INVALID_USAGE, "NCCL does not support more than %d ranks", MOST_RANKS);
}

static ncclResult_t start_rank(ncclComm_t *result, int size, const ncclUniqueId *id, int rank,
                               const ncclConfig_t *configuration, bool *is_blocking) {
    EXPECT_THAT(result, "a place for the communicator");
    *result = NULL;
    TRY(check_size(size));
    EXPECT_THAT(rank >= 0 && rank < size, "a rank below the number of ranks");
    TRY(read_configuration(configuration, is_blocking));
    TRY(meeting_check_id(id));
    CUcontext context;
    TRY(CUDA(gpu_attach(NULL, &context)));
    return join(result, id, size, rank, context, *is_blocking, *is_blocking);
}

static ncclResult_t init_rank(ncclComm_t *result, int size, const ncclUniqueId *id, int rank,
                              const ncclConfig_t *configuration) {
    bool is_blocking = true;
    group_begin();
    TRY(group_end(start_rank(result, size, id, rank, configuration, &is_blocking)));
    return is_blocking ? SUCCESS : IN_PROGRESS;
}

EXPORT ncclResult_t ncclCommInitRank(ncclComm_t *result, int size, ncclUniqueId id, int rank) {
    ENTER();
    return init_rank(result, size, &id, rank, NULL);
}

EXPORT ncclResult_t ncclCommInitRankConfig(ncclComm_t *result, int size, ncclUniqueId id, int rank,
                                           ncclConfig_t *configuration) {
    ENTER();
    return init_rank(result, size, &id, rank, configuration);
}

// One id is enough for one machine.
EXPORT ncclResult_t ncclCommInitRankScalable(ncclComm_t *result, int size, int rank, int id_count,
                                             ncclUniqueId *ids, ncclConfig_t *configuration) {
    ENTER();
    EXPECT_THAT(ids && id_count > 0, "at least one unique id");
    for (int i = 1; i < id_count && rank == 0; i++)
        if (memcmp(&ids[i], ids, sizeof *ids))
            meeting_withdraw(&ids[i]);
    return init_rank(result, size, ids, rank, configuration);
}

static ncclResult_t start_all(ncclComm_t *results, int size, const int *devices) {
    EXPECT_THAT(results, "a place for the communicators");
    TRY(check_size(size));
    int device_count;
    TRY(CUDA(cuInit(0)));
    TRY(CUDA(cuDeviceGetCount(&device_count)));
    CUcontext contexts[MOST_RANKS];
    for (int rank = 0; rank < size; rank++) {
        int device = devices ? devices[rank] : rank;
        EXPECT_THAT(device >= 0 && device < device_count, "devices that exist");
        TRY(CUDA(cuDevicePrimaryCtxRetain(&contexts[rank], device)));
    }
    ncclUniqueId id;
    TRY(meeting_create(&id));
    for (int rank = 0; rank < size; rank++)
        TRY(join(&results[rank], &id, size, rank, contexts[rank], true, true));
    return SUCCESS;
}

EXPORT ncclResult_t ncclCommInitAll(ncclComm_t *results, int size, const int *devices) {
    ENTER();
    group_begin();
    return group_end(start_all(results, size, devices));
}

// What each rank tells the others in a split. A new communicator takes the id of its lowest old rank.
struct wish {
    int color, key;
    ncclUniqueId id;
};

static ncclResult_t finish_split(struct errand *errand) {
    struct clique *clique = &errand->communicator->clique;
    struct wish wishes[MOST_RANKS];
    wishes[clique->rank] = (struct wish){errand->color, errand->key, errand->id};
    ncclResult_t status = exchange_with_all(clique, false, wishes, sizeof *wishes);
    int size = 0, rank = 0, leader = -1;
    for (int old = 0; old < clique->size && !status && errand->color != NO_COLOR; old++) {
        if (wishes[old].color != errand->color)
            continue;
        leader = size++ ? leader : old;
        rank += wishes[old].key < errand->key || (wishes[old].key == errand->key && old < clique->rank);
    }
    if (leader != clique->rank)
        meeting_withdraw(&errand->id);
    if (!size)
        return status;
    return join(errand->result, &wishes[leader].id, size, rank, errand->communicator->context,
                errand->is_blocking, true);
}

static ncclResult_t start_split(struct errand errand, const ncclConfig_t *configuration) {
    EXPECT_COMMUNICATOR(errand.communicator);
    EXPECT_THAT(errand.result, "a place for the communicator");
    *errand.result = NULL;
    EXPECT_THAT(errand.color >= NO_COLOR, "a color that is not negative, or NCCL_SPLIT_NOCOLOR");
    errand.is_blocking = errand.communicator->is_blocking;
    TRY(read_configuration(configuration, &errand.is_blocking));
    TRY(communicator_await(errand.communicator));
    struct clique *clique = &errand.communicator->clique;
    ncclResult_t status = meeting_create(&errand.id);
    struct wish wish = {errand.color, errand.key, errand.id};
    status = status ?: exchange_with_all(clique, true, &wish, sizeof wish);
    status = status ?: group_add_errand(errand);
    if (!status)
        return SUCCESS;
    meeting_withdraw(&errand.id);
    return clique_fail(clique, status);
}

EXPORT ncclResult_t ncclCommSplit(ncclComm_t communicator, int color, int key, ncclComm_t *result,
                                  ncclConfig_t *configuration) {
    ENTER();
    group_begin();
    struct errand errand = {finish_split, communicator, result, .meets = true, .color = color, .key = key};
    return group_end(start_split(errand, configuration));
}

static ncclResult_t finalize(struct errand *errand) {
    TRY(communicator_await(errand->communicator));
    TRY(CUDA(cuEventSynchronize(errand->communicator->last_operation)));
    return errand->communicator->clique.error;
}

static ncclResult_t destroy(struct errand *errand) {
    communicator_close(errand->communicator);
    return SUCCESS;
}

static ncclResult_t run_at_end_of_group(ncclResult_t (*run)(struct errand *), ncclComm_t communicator) {
    if (!communicator)
        return SUCCESS;
    EXPECT_COMMUNICATOR(communicator);
    group_begin();
    return group_end(group_add_errand((struct errand){run, communicator}));
}

EXPORT ncclResult_t ncclCommFinalize(ncclComm_t communicator) {
    ENTER();
    return run_at_end_of_group(finalize, communicator);
}

EXPORT ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
    ENTER();
    return run_at_end_of_group(destroy, communicator);
}

EXPORT ncclResult_t ncclCommAbort(ncclComm_t communicator) {
    ENTER();
    if (!communicator)
        return SUCCESS;
    EXPECT_COMMUNICATOR(communicator);
    communicator_abort(communicator);
    return SUCCESS;
}
