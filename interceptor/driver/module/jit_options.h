// The options of loading and linking calls. Those that tune NVIDIA's compiler change no result and are
// passed over; those that report back are filled in.
#pragma once

#include "../core/buffer.h"

struct jit_options {
    unsigned count;
    int *names;
    void **values;
    // What the values held on entry, since some of them are overwritten with results.
    char *info_log, *error_log;
    size_t info_log_size, error_log_size;
    double started_ms;
};

CUresult jit_options_read(struct jit_options *options, unsigned count, int *names, void **values);
// Writes the logs and the time, and passes `result` through.
CUresult jit_options_finish(const struct jit_options *options, CUresult result,
                            const struct buffer *complaint);
