// Runs a graph's operations one after another, with its virtual tensors in the workspace.
#pragma once

#include "descriptor.h"

// A job that only measures needs no variant pack.
int execute(struct job *job, const struct descriptor *graph, const struct descriptor *variant_pack);

// Without its data.
int layout_of(const struct descriptor *tensor, struct tensor *layout);
