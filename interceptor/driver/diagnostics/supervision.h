// What `run --sync`, `--kernel-timeout` and `--capture` add to a launch, and CUDA_LAUNCH_BLOCKING too.
// A watched launch always takes the long way, so the short one pays nothing for any of this.
#pragma once

#include "../module/library.h"
#include "../stream/operation.h"

struct watched_launch {
    const struct launch *launch;
    struct function *function;
    struct stream *stream;
    const char *arguments;
    uint64_t number;
    struct snapshot *snapshot;
    struct timed_launch *timed;
};

bool launches_are_watched(void);

// These go round the dispatch, with the driver lock held. They may give it up to wait.
void watch_before(struct watched_launch *watched);
CUresult watch_after(struct watched_launch *watched, CUresult dispatched);

// "launch 3, grid 8 x 1 x 1, block 256 x 1 x 1"
void describe_launch(struct buffer *text, const struct watched_launch *watched);
