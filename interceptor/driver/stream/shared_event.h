// What an event has when other processes use it too.
#pragma once

#include "stream.h"

struct shared_event;

CUresult shared_event_new(struct shared_event **shared);
CUresult shared_event_export(const struct shared_event *shared, CUipcEventHandle *handle);
// Whether the handle names an event that still exists. Only such a handle may be opened.
bool shared_event_exists(CUipcEventHandle handle);
CUresult shared_event_open(CUipcEventHandle handle, struct shared_event **shared);
void shared_event_release(struct shared_event *shared);

// The next three do nothing for NULL.

// Tells the other processes of a record in this stream, and later of its end. `previous` may be null.
CUresult shared_event_announce(struct shared_event *shared, hipEvent_t previous, struct stream *stream);
// Gives CUDA_ERROR_NOT_READY, or waits, while the latest record is another process's and has not ended.
CUresult shared_event_poll(struct shared_event *shared, bool wait);
// Has the stream wait in the same way.
CUresult shared_event_hold(struct shared_event *shared, struct stream *stream);
