// A context's limits and preferences. Those about caches are hints in CUDA too, and are only remembered.
#pragma once

#include "context.h"

void context_reset_settings(struct context *context);
size_t limit_maximum(int limit);
void context_set_limit(struct context *context, int limit, size_t value);
