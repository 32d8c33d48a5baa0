// Memory and events that other processes use too.
#pragma once

#include "../stream/stream.h"

// ipc_memory.c
void imports_release(struct context *context);

// ipc_event.c. All but the first do nothing for an event that is not shared.
CUresult event_share(struct event *event);
void event_unshare(struct event *event);
// Tells the other processes of a record in this stream, and later of its end.
CUresult event_announce(struct event *event, struct stream *stream);
// Gives CUDA_ERROR_NOT_READY, or waits, while the latest record is another process's and has not ended.
CUresult event_poll_others(struct event *event, bool wait);
// Has the stream wait in the same way.
CUresult event_hold_for_others(struct event *event, struct stream *stream);
