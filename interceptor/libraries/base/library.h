// What every stand-in library needs: exports, and words on standard error.
#pragma once

#include "../../common/native_work.h"

#define EXPORT __attribute__((visibility("default")))

// Null if the driver is not redwarp's.
const struct native_table *driver_table(void);

__attribute__((format(printf, 1, 2))) void say_once(const char *format, ...);

// Defines a function that only refuses. It is weak, so a real one takes its place, and `redwarp inspect`
// tells the two kinds apart by that.
#define REFUSING(name, status)                                                                               \
    EXPORT __attribute__((weak)) long name(void) {                                                           \
        return refuse(#name, status);                                                                        \
    }
long refuse(const char *function, long status);

// The NVIDIA release that a library poses as.
struct version {
    int major, minor, patch;
};

// Answers a libraryPropertyType. False if there is no such property.
bool version_property(struct version version, int property, int *value);
