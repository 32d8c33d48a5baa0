// A launch as the watchdog and launch capture see it.
#pragma once

#include "../module/module.h"
#include "../stream/operation.h"

struct supervised_launch {
    const struct launch *launch;
    struct function *function;
    struct stream *stream;
    const char *arguments;
    uint64_t number;
    struct launch_capture *capture;
    struct timed_launch *timed;
};

// "launch 3, grid 8 x 1 x 1, block 256 x 1 x 1"
void describe_launch(struct buffer *text, const struct supervised_launch *supervised);
