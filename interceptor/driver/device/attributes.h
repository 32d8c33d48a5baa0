// What a device says about itself: the limits of sm_86, and the real GPU's size and speed.
#pragma once

#include "device.h"

// Newer runtimes ask for attributes that we do not know, and give up if one query fails.
enum { ATTRIBUTE_LIMIT = 256 };

int device_attribute(const struct device *device, int attribute);
