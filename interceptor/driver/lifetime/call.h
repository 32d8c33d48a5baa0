// The start and end of every call of the driver, which take and release the lock and the pins.
#pragma once

#include "../../common/common.h"

// What a call restores when it ends. Calls nest when the CUDA runtime's destructors call back.
struct call {
    size_t outer_pin_count;
    bool outer_per_thread_default;
};

CUresult call_begin(struct call *call, bool per_thread_default);
CUresult call_end(const struct call *call, CUresult result);

// Runs `body` as one call of the driver, and returns its result.
#define RETURN_AS_CALL(per_thread_default, body)                                                             \
    struct call call;                                                                                        \
    TRY(call_begin(&call, per_thread_default));                                                              \
    return call_end(&call, body)

// Refuses new calls and gives those in progress a moment to end. True means that the lock is now held.
bool driver_close(void);
