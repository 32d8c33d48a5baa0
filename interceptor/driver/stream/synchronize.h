// Waiting for all of a context's work, and giving back what is then spare.
#pragma once

#include "../context/context.h"

CUresult context_synchronize(struct context *context);
// Call after the program has synchronised. It frees what can be freed without waiting.
void context_release_spare(struct context *context);
