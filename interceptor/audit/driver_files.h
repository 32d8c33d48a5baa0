// Lets a program find the files that NVIDIA's kernel driver would provide.
#pragma once

#include <link.h>

// Acts if the library is part of the C library. Call it before anything is bound to that.
void offer_driver_files(const struct link_map *library);
