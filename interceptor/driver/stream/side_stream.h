// Streams of the driver's own, for the branches of graphs and for scripts. Each has a hardware queue to
// itself, so that nothing else that waits can hold it up.
#pragma once

#include "stream.h"

enum side_use { AT_ONCE, FOR_A_SCRIPT };

// A stream in `context` whose earlier work is done, or comes before what `borrower` does next. NULL when
// there is none left.
struct stream *side_stream_borrow(const struct stream *borrower, struct context *context, enum side_use use);
// Call this once the borrower has been made to wait for all its work.
void side_stream_return(struct stream *side);
// The script that is being written keeps it from other uses until it has been played.
CUresult side_stream_keep_in_script(struct stream *side);
// A stream that waits for this moment can borrow what was returned before it.
struct moment stream_moment(const struct stream *stream);
// Frees what those that the context used last have gathered.
void side_streams_release(const struct context *context);

// An event for what the stream has now. A script that is being written keeps it.
CUresult stream_mark(struct stream *stream, hipEvent_t *mark);
void mark_release(hipEvent_t mark);
// Has the follower wait for what the leader has now.
CUresult stream_follow(struct stream *follower, struct stream *leader);
