// What the parts of NCCL share: its types, and the reporting of errors.
#pragma once

#include <pthread.h>

#include "../base/gpu.h"
#include "../base/status.h"

typedef enum {
    SUCCESS,
    EXECUTION_FAILED,  // ncclUnhandledCudaError
    SYSTEM_ERROR,
    INTERNAL_ERROR,
    INVALID_VALUE,  // ncclInvalidArgument
    INVALID_USAGE,
    REMOTE_ERROR,
    IN_PROGRESS,
    TIMED_OUT,
} ncclResult_t;

typedef struct communicator *ncclComm_t;
typedef int ncclDataType_t, ncclRedOp_t;

typedef struct {
    char bytes[128];
} ncclUniqueId;

enum { MOST_RANKS = 64 };

enum call_kind {
    BROADCAST,
    REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    ALL_TO_ALL,
    GATHER,
    SCATTER,
    ALL_REDUCE,
    SEND,
    RECEIVE
};

// Says what went wrong, keeps it for ncclGetLastError, and returns the status.
__attribute__((format(printf, 2, 3))) ncclResult_t complain(ncclResult_t status, const char *format, ...);
ncclResult_t check_cuda(CUresult result, const char *call);

#define CUDA(call) check_cuda(call, #call)
#define EXPECT_THAT(condition, expectation)                                                                  \
    TRY((condition) ? SUCCESS                                                                                \
                    : complain(INVALID_VALUE, "%s was given an invalid value: it expects " expectation,      \
                               called_function))
#define NEED_MEMORY(pointer) TRY((pointer) ? SUCCESS : complain(SYSTEM_ERROR, "NCCL is out of memory"))

// Starts a detached thread that takes none of the program's signals.
ncclResult_t start_thread(void *(*run)(void *), void *argument);
