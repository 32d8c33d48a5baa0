// Stream capture: while it lasts, a stream's work becomes nodes of a graph instead of running.
#pragma once

#include "operation.h"

CUresult capture_add(struct stream *stream, const struct operation *operation);
// The node that was just added.
struct node *capture_last_node(const struct stream *stream);
// Events carry dependencies between captured streams, and draw other streams into the capture.
CUresult capture_record(struct stream *stream, struct event *event);
CUresult capture_wait(struct stream *stream, struct event *event);
// The stream is being destroyed.
void capture_abandon(struct stream *stream);

bool captures_exist(void);

// Each of these fails, and invalidates the captures concerned, if one of them rules the action out.
CUresult captures_forbid_using(struct stream *stream);
CUresult captures_forbid_waiting_for(const struct context *context);
CUresult captures_forbid_unsafe_call(void);
CUresult capture_reject_event(const struct event *event);
