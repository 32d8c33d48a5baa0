// Holding a stream while the host does something. HIP's own host functions all run on one thread, which
// its waits need too. So each job gets a helper thread, and the stream waits at a gate: a word of memory.
#pragma once

#include "stream.h"

// It runs without the driver lock, and may block. An error sticks to the stream's context.
typedef CUresult (*hold_job)(void *data);

// The job runs after the stream's earlier work and before its later work, unless this fails.
CUresult stream_hold(struct stream *stream, hold_job job, void *data);
bool holds_are_pending(void);
