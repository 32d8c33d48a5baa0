// The collectives, sends and receives, and the operators that reductions take.
#include "group.h"

typedef int ncclScalarResidence_t;
enum { SCALAR_ON_DEVICE, SCALAR_ON_HOST };

#define EXPECT_ELEMENT(element) EXPECT_THAT((unsigned)(element) < ELEMENTS, "an ncclDataType_t")

// A copy of pageable memory would wait for the stream, and so for the other ranks.
static bool is_known_to_cuda(const void *buffer) {
    int type;
    return !cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)buffer);
}

static struct premultiplier *find_premultiplier(struct communicator *communicator, ncclRedOp_t operation) {
    if (operation < REDUCTIONS || operation - REDUCTIONS >= communicator->premultiplier_count)
        return NULL;
    struct premultiplier *found = &communicator->premultipliers[operation - REDUCTIONS];
    return found->factor.is_given ? found : NULL;
}

static ncclResult_t add_call(struct call call, ncclRedOp_t operation) {
    EXPECT_COMMUNICATOR(call.communicator);
    EXPECT_ELEMENT(call.element);
    const struct clique *clique = &call.communicator->clique;
    EXPECT_THAT(call.root >= 0 && call.root < clique->size, "a root or peer among the communicator's ranks");
    const struct premultiplier *premultiplier = find_premultiplier(call.communicator, operation);
    EXPECT_THAT(premultiplier ? premultiplier->element == call.element : (unsigned)operation < REDUCTIONS,
                "a built-in operator, or one that was made for this communicator and type");
    call.reduction = premultiplier ? SUM : operation;
    call.factor = premultiplier ? premultiplier->factor : (struct factor){};
    if (!call.count)
        return SUCCESS;
    size_t size = element_size(call.element);
    EXPECT_THAT(call.count <= INT64_MAX / size / MOST_RANKS, "a count that fits in memory");
    struct pattern pattern = patterns[call.kind];
    bool is_root = call.root == clique->rank;
    bool sends = call.kind != RECEIVE && (is_root || !pattern.only_root_sends);
    bool receives = call.kind != SEND && (is_root || !pattern.only_root_receives);
    EXPECT_THAT(!sends || is_known_to_cuda(call.send), "a send buffer in device or pinned memory");
    EXPECT_THAT(!receives || is_known_to_cuda(call.receive), "a receive buffer in device or pinned memory");
    return group_add_call(call);
}

static ncclResult_t submit(struct call call, ncclRedOp_t operation) {
    group_begin();
    return group_end(add_call(call, operation));
}

// The parameters after the data type, which differ.
#define COLLECTIVE(name, call_kind, operation, call_root, ...)                                               \
    EXPORT ncclResult_t name(const void *send, void *receive, size_t count, ncclDataType_t type,             \
                             __VA_ARGS__ __VA_OPT__(, ) ncclComm_t communicator, CUstream stream) {          \
        ENTER();                                                                                             \
        return submit((struct call){call_kind, send, receive, count, type, .root = call_root,                \
                                    .communicator = communicator, .stream = stream},                         \
                      operation);                                                                            \
    }
COLLECTIVE(ncclAllReduce, ALL_REDUCE, operation, 0, ncclRedOp_t operation)
COLLECTIVE(ncclReduceScatter, REDUCE_SCATTER, operation, 0, ncclRedOp_t operation)
COLLECTIVE(ncclReduce, REDUCE, operation, root, ncclRedOp_t operation, int root)
COLLECTIVE(ncclBroadcast, BROADCAST, SUM, root, int root)
COLLECTIVE(ncclGather, GATHER, SUM, root, int root)
COLLECTIVE(ncclScatter, SCATTER, SUM, root, int root)
COLLECTIVE(ncclAllGather, ALL_GATHER, SUM, 0)
COLLECTIVE(ncclAlltoAll, ALL_TO_ALL, SUM, 0)

#define WITH_ONE_BUFFER(name, call_kind, Buffer)                                                             \
    EXPORT ncclResult_t name(Buffer *buffer, size_t count, ncclDataType_t type, int rank,                    \
                             ncclComm_t communicator, CUstream stream) {                                     \
        ENTER();                                                                                             \
        return submit((struct call){call_kind, buffer, (char *)buffer, count, type, .root = rank,            \
                                    .communicator = communicator, .stream = stream},                         \
                      SUM);                                                                                  \
    }
WITH_ONE_BUFFER(ncclBcast, BROADCAST, void)
WITH_ONE_BUFFER(ncclSend, SEND, const void)
WITH_ONE_BUFFER(ncclRecv, RECEIVE, void)

EXPORT ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *operation, void *scalar, ncclDataType_t type,
                                             ncclScalarResidence_t residence, ncclComm_t communicator) {
    ENTER();
    EXPECT_COMMUNICATOR(communicator);
    EXPECT_ELEMENT(type);
    EXPECT_THAT(operation && scalar, "a scalar, and a place for the operator");
    EXPECT_THAT(residence == SCALAR_ON_DEVICE || residence == SCALAR_ON_HOST, "an ncclScalarResidence_t");
    int index = 0;
    while (find_premultiplier(communicator, REDUCTIONS + index))
        index++;
    if (index == communicator->premultiplier_count) {
        struct premultiplier *more = realloc(communicator->premultipliers, (index + 1) * sizeof *more);
        NEED_MEMORY(more);
        communicator->premultipliers = more;
        communicator->premultiplier_count++;
    }
    struct factor factor = {.is_given = true, .on_device = residence == SCALAR_ON_DEVICE ? scalar : NULL};
    if (residence == SCALAR_ON_HOST)
        memcpy(&factor.bits, scalar, element_size(type));
    communicator->premultipliers[index] = (struct premultiplier){factor, type};
    *operation = REDUCTIONS + index;
    return SUCCESS;
}

EXPORT ncclResult_t ncclRedOpDestroy(ncclRedOp_t operation, ncclComm_t communicator) {
    ENTER();
    EXPECT_COMMUNICATOR(communicator);
    struct premultiplier *premultiplier = find_premultiplier(communicator, operation);
    EXPECT_THAT(premultiplier, "an operator that was made for this communicator");
    premultiplier->factor.is_given = false;
    return SUCCESS;
}
