// What this process is waiting for on the GPU, kept where `redwarp ps` can read it: docs/troubleshooting.md.
#pragma once

#include "../backend/hip.h"
#include "../core/lock.h"

struct wait;

// Call this once the devices are known.
void activity_start(void);

// Call these with the driver lock held. The second passes on the result of the HIP call.
struct wait *wait_begin(const char *hip_function);
CUresult wait_end(struct wait *wait, CUresult result);

// Like HIP, for a call that can block. It gives the driver lock up.
#define HIP_WAIT(name, ...)                                                                                  \
    ({                                                                                                       \
        struct wait *wait_ = wait_begin(#name);                                                              \
        wait_end(wait_, UNLOCKED(HIP(name, __VA_ARGS__)));                                                   \
    })
