// Copies. Every kind becomes one three-dimensional description, and HIP finds the direction by address.
#pragma once

#include "../stream/operation.h"

extern const struct operation_kind copy_kind;

// Whether HIP has the calling thread take part, and wait.
bool copy_needs_host(const CUDA_MEMCPY3D *copy);
// Whether it stays within device memory, so that a blocking call need not wait for it.
bool copy_is_on_device(const CUDA_MEMCPY3D *copy);
