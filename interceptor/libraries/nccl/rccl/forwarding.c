#include "forwarding.h"

#include "../../base/handle.h"
#include "api.h"
#include "binding.h"

static struct {
#define X(name, parameters) int(*name) parameters;
    RCCL_FUNCTIONS(X)
#undef X
} rccl;

#define X(name, parameters) {"nccl" #name, &rccl.name},
static const struct rocm_function functions[] = {RCCL_FUNCTIONS(X)};

static struct rocm_library library = {
    .name = "RCCL", .stem = "rccl", ROCM_FUNCTIONS(functions), .embeds_kernels = true};

// RCCL's communicators go by number, since a graph may outlive one.
static struct numbered communicators = NO_NUMBERS;
// Keeps one from ending while it is asked for its error.
static pthread_mutex_t ending = PTHREAD_MUTEX_INITIALIZER;

// Joining

static bool is_bound;

static void bind(void) {
    is_bound = bind_to_itself(library.file, "nccl");
}

static bool is_usable(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return rocm_service(&library, NULL) && !pthread_once(&once, bind) && is_bound;
}

struct seat rccl_describe_rank(CUdevice device) {
    struct seat seat = {};
    seat.has_rccl = is_usable() && !cuDeviceGetPCIBusId(seat.card, sizeof seat.card, device);
    return seat;
}

// RCCL refuses two ranks on one card.
static bool can_all_join(const struct clique *clique) {
    const struct member *members = clique->meeting->members;
    for (int i = 0; i < clique->size; i++) {
        if (!members[i].seat.has_rccl)
            return false;
        for (int j = 0; j < i; j++)
            if (members[i].process == members[j].process ||
                !memcmp(members[i].seat.card, members[j].seat.card, sizeof members->seat.card))
                return false;
    }
    return true;
}

struct ballot {
    int status;
    struct rccl_id id;
};

// Leaves in `*own` the first rank's id, and the first failure of any.
static ncclResult_t vote(struct clique *clique, struct ballot *own) {
    struct ballot ballots[MOST_RANKS];
    ballots[clique->rank] = *own;
    TRY(exchange_with_all(clique, true, own, sizeof *own));
    TRY(exchange_with_all(clique, false, ballots, sizeof *own));
    *own = ballots[0];
    for (int rank = 1; rank < clique->size; rank++)
        own->status = own->status ?: ballots[rank].status;
    return SUCCESS;
}

ncclResult_t rccl_join(struct clique *clique, atomic_int *result) {
    if (!can_all_join(clique))
        return SUCCESS;
    struct ballot ballot = {};
    void *theirs = NULL;
    int number = 0;
    ballot.status = clique->rank ? 0 : rccl.GetUniqueId(&ballot.id);
    TRY(vote(clique, &ballot));
    ballot.status = ballot.status ?: rccl.CommInitRank(&theirs, clique->size, ballot.id, clique->rank);
    if (ballot.status)
        theirs = NULL;
    else if (!(number = number_give(&communicators, theirs)))
        ballot.status = SYSTEM_ERROR;
    ncclResult_t status = vote(clique, &ballot);
    if (!status && !ballot.status)
        return *result = number, SUCCESS;
    if (!status)
        say_once("RCCL could not make a communicator, with status %d, so data passes through the host",
                 ballot.status);
    number_withdraw(&communicators, number);
    if (theirs)
        rccl.CommAbort(theirs);
    return status;
}

void rccl_leave(int number, bool aborts) {
    pthread_mutex_lock(&ending);
    void *theirs = number_find(&communicators, number);
    number_withdraw(&communicators, number);
    pthread_mutex_unlock(&ending);
    if (theirs)
        (aborts ? rccl.CommAbort : rccl.CommDestroy)(theirs);
}

ncclResult_t rccl_error(int number) {
    int error = SUCCESS;
    pthread_mutex_lock(&ending);
    void *theirs = number_find(&communicators, number);
    int status = theirs ? rccl.CommGetAsyncError(theirs, &error) : SUCCESS;
    pthread_mutex_unlock(&ending);
    return status ?: error;
}

// Operations

static int enqueue_one(const struct rccl_call *c, void *theirs, void *stream) {
#define COLLECTIVE(name, ...)                                                                                \
    rccl.name(c->send, c->receive, c->count, c->element, __VA_ARGS__ __VA_OPT__(, ) theirs, stream)
    switch (c->kind) {
    case ALL_REDUCE: return COLLECTIVE(AllReduce, c->reduction);
    case REDUCE_SCATTER: return COLLECTIVE(ReduceScatter, c->reduction);
    case REDUCE: return COLLECTIVE(Reduce, c->reduction, c->root);
    case BROADCAST: return COLLECTIVE(Broadcast, c->root);
    case GATHER: return COLLECTIVE(Gather, c->root);
    case SCATTER: return COLLECTIVE(Scatter, c->root);
    case ALL_GATHER: return COLLECTIVE(AllGather);
    case ALL_TO_ALL: return COLLECTIVE(AllToAll);
    case SEND: return rccl.Send(c->send, c->count, c->element, c->root, theirs, stream);
    default: return rccl.Recv(c->receive, c->count, c->element, c->root, theirs, stream);
    }
}

static int perform(const struct rocm_call *call, void *, void *stream) {
    const struct rccl_work *work = (const struct rccl_work *)call;
    void *theirs = number_find(&communicators, work->number);
    REQUIRE_OR(theirs, INVALID_USAGE);
    TRY(rccl.GroupStart());
    int status = SUCCESS;
    for (size_t i = 0; i < work->count && !status; i++)
        status = enqueue_one(&work->calls[i], theirs, stream);
    int launched = rccl.GroupEnd();
    return status ?: launched;
}

ncclResult_t rccl_enqueue(CUstream stream, struct rccl_work *work) {
    work->call = (struct rocm_call){.library = &library, .subject = "an operation", .perform = perform};
    return CUDA(rocm_call(stream, &work->call, sizeof *work + work->count * sizeof *work->calls));
}
