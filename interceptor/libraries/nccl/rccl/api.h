// The part of RCCL that we call. tests/libraries/test_amd_libraries.py compares it with AMD's headers.
// Its types, operators and statuses have NCCL's numbers.
#pragma once

#include <stddef.h>

struct rccl_id {
    char bytes[128];
};

#define RCCL_CALL(...) (__VA_ARGS__, void *communicator, void *stream)
#define RCCL_COLLECTIVE(...)                                                                                 \
    RCCL_CALL(const void *send, void *receive, size_t count, int type __VA_OPT__(, ) __VA_ARGS__)

#define RCCL_FUNCTIONS(X)                                                                                    \
    X(GetUniqueId, (struct rccl_id * id))                                                                    \
    X(CommInitRank, (void **communicator, int size, struct rccl_id id, int rank))                            \
    X(CommDestroy, (void *communicator))                                                                     \
    X(CommAbort, (void *communicator))                                                                       \
    X(CommGetAsyncError, (void *communicator, int *error))                                                   \
    X(GroupStart, (void))                                                                                    \
    X(GroupEnd, (void))                                                                                      \
    X(AllReduce, RCCL_COLLECTIVE(int operation))                                                             \
    X(ReduceScatter, RCCL_COLLECTIVE(int operation))                                                         \
    X(Reduce, RCCL_COLLECTIVE(int operation, int root))                                                      \
    X(Broadcast, RCCL_COLLECTIVE(int root))                                                                  \
    X(Gather, RCCL_COLLECTIVE(int root))                                                                     \
    X(Scatter, RCCL_COLLECTIVE(int root))                                                                    \
    X(AllGather, RCCL_COLLECTIVE())                                                                          \
    X(AllToAll, RCCL_COLLECTIVE())                                                                           \
    X(Send, RCCL_CALL(const void *send, size_t count, int type, int peer))                                   \
    X(Recv, RCCL_CALL(void *receive, size_t count, int type, int peer))
