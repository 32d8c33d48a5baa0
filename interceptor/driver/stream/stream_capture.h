// Stream capture: while it lasts, a stream's work becomes nodes of a graph instead of running. This is which
// streams take part, and what they may not do. graph/captured_graph.h builds the graph.
#pragma once

#include "event.h"

struct stream_capture {
    LIST_ENTRY(stream_capture) in_process;
    uint64_t id;
    int mode;
    const struct thread *thread;
    struct stream *origin;
    struct graph *graph;
    bool owns_graph, invalidated;
    bool edited;  // The program has replaced a stream's dependencies, and may leave nodes unjoined.
    CUgraphEdgeData *default_edges;  // For cuStreamGetCaptureInfo to point at.
};

// Begins one, whose origin is the stream. The caller gives it its graph.
void stream_capture_open(struct stream_capture *capture, struct stream *stream, int mode);
// Takes all its streams out of it, and frees it.
void stream_capture_close(struct stream_capture *capture);
void stream_capture_leave(struct stream *stream);
// Passes the error through.
CUresult stream_capture_invalidate(struct stream_capture *capture, CUresult error);

#define FOR_EACH_STREAM(each, of_context)                                                                    \
    for (struct stream *each = LIST_FIRST(&(of_context)->streams); each; each = LIST_NEXT(each, in_context))

CUresult frontier_add(struct frontier *frontier, const CUgraphNode *nodes, size_t count);
CUresult frontier_set(struct frontier *frontier, const CUgraphNode *nodes, size_t count);

// Events carry dependencies between captured streams, and draw other streams into the capture.
CUresult stream_capture_record(struct stream *stream, struct event *event);
CUresult stream_capture_wait(struct stream *stream, struct event *event);

bool stream_captures_exist(void);
// The capture that keeps the legacy stream from being used, if this is that stream.
struct stream_capture *stream_capture_blocking(const struct stream *stream);

// Each of these fails, and invalidates the captures concerned, if one of them rules the action out.
CUresult stream_captures_forbid_using(struct stream *stream);
CUresult stream_captures_forbid_waiting_for(const struct context *context);
CUresult stream_captures_forbid_unsafe_call(void);
CUresult stream_capture_reject_event(const struct event *event);
