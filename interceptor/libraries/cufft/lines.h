// Launches the passes that transform many lines of one length.
#pragma once

#include "schedule.h"

struct lines {
    const struct schedule *schedule;
    int64_t counts[FFT_LINE_AXES];
    char *work;
    CUstream stream;
};

size_t line_work_bytes(const struct schedule *schedule);
// Fills the tables of Bluestein's algorithm, if the schedule has them.
int prepare_convolution(const struct schedule *schedule, CUstream stream);
int transform_lines(struct lines lines, struct fft_side in, struct fft_side out);
