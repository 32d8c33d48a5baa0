// The argument of the kernel in gather.cpp, for the host's C and the kernel's C++.
#pragma once

#include <stdint.h>

// Sizes are in 32-bit words, so that one kernel serves every type.
struct gather {
    void *pointers, *packed;
    int64_t rows, columns, leading, members;
    bool scatters;
};
