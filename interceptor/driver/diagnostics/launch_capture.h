// Saves one launch with the memory that it can reach, for `redwarp replay`: docs/troubleshooting.md.
#pragma once

#include "supervision.h"

// Whether `wanted` is the mangled name, or one of the spellings that redwarp/names.py gives it.
bool kernel_is_called(const char *name, const char *wanted);

// Gives NULL if another process has made the file first, or after saying why it cannot be written.
struct snapshot *snapshot_begin(const char *path, const struct watched_launch *watched);
// Adds what the launch changed, and frees the snapshot.
void snapshot_finish(struct snapshot *snapshot, CUresult outcome);
