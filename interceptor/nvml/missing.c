// The rest of NVML. Programs that look up every function at start-up give up if one is absent.
#include "system.h"

#define MISSING(name)                                                                                        \
    EXPORT __attribute__((section("redwarp_missing"))) nvmlReturn_t nvml##name(void) {                       \
        return NOT_SUPPORTED();                                                                              \
    }
#include "missing.def"
