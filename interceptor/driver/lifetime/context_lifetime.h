// A context's start and end, which reach into everything that it owns.
#pragma once

#include "../stream/stream.h"

CUresult context_activate(struct context *context);
// Ends the context's work and releases all that it owns. Unless it is a primary context, it is then freed.
void context_deactivate(struct context *context);
// Takes a stream from the program without waiting for its work.
void stream_end(struct stream *stream);

// As a thread ends.
void contexts_forget_thread(void);
// As the process ends.
void contexts_finish_output(void);
