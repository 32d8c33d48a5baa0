// The graph that a stream capture builds.
#pragma once

#include "../stream/stream_capture.h"
#include "graph.h"

// With a null graph, the capture makes one of its own.
CUresult stream_capture_begin(struct stream *stream, struct graph *graph, int mode);

CUresult stream_capture_add(struct stream *stream, const struct operation *operation);
// The node that was just added.
struct node *stream_capture_last_node(const struct stream *stream);
// Whether the origin's last nodes come after those of every other stream.
bool stream_capture_is_joined(struct stream_capture *capture);
void stream_capture_end(struct stream_capture *capture, bool keep_graph);
// The stream is being destroyed.
void stream_capture_abandon(struct stream *stream);
