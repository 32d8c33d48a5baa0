// The functions by which a library tells its version.
#pragma once

#include "library.h"

// Each file defines VERSION and INVALID_VALUE for these. The number has the given weight for its major part.
#define VERSION_NUMBER(weight) (VERSION.major * (weight) + VERSION.minor * 100 + VERSION.patch)
#define GET_VERSION(function, weight, ...)                                                                   \
    EXPORT int function(__VA_ARGS__ __VA_OPT__(, ) int *version) {                                           \
        SET_OPTIONAL(version, VERSION_NUMBER(weight));                                                       \
        return version ? 0 : INVALID_VALUE;                                                                  \
    }
#define GET_PROPERTY(function)                                                                               \
    EXPORT int function(int property, int *value) {                                                          \
        return version_property(VERSION, property, value) ? 0 : INVALID_VALUE;                               \
    }
