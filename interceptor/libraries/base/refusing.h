// The libraries that only let a program load. They tell their version and explain their one status.
#pragma once

#include "versions.h"

#define NOT_HERE "redwarp does not implement this library"

#define STATUS_TEXT(function, failure)                                                                       \
    EXPORT const char *function(int status) {                                                                \
        return status ? failure : "success";                                                                 \
    }
