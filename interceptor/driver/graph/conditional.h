// Conditional nodes. Kernels store to the condition, and the host waits for them and chooses what runs next:
// as a rule in a script.
#pragma once

#include "graph.h"

extern const struct operation_kind conditional_kind;

// Gives those that have a default their default, as a launch of the graph begins.
CUresult graph_reset_conditions(struct graph *graph, struct stream *stream);
