// Saves one launch with the memory that it can reach, for `redwarp replay`: docs/troubleshooting.md.
#pragma once

#include "supervised_launch.h"

// Gives NULL if another process has made the file first, or after saying why it cannot be written.
struct launch_capture *launch_capture_begin(const char *path, const struct supervised_launch *supervised);
// Adds what the launch changed, and frees the capture.
void launch_capture_finish(struct launch_capture *capture, CUresult outcome);
