// Running a graph. Its nodes are dealt into branches, each of which gets a stream, so that nodes with no path
// between them run side by side.
#pragma once

#include "graph.h"

extern const struct operation_kind child_graph_kind;

CUresult graph_run(struct graph *graph, struct stream *stream);
