// The JSON lines that `redwarp run` reads, appended to the file that REDWARP_EVENTS names.
#pragma once

#include "../../common/common.h"

// Passing the limit on a file's size would end the program with SIGXFSZ. This moves to the file's end.
bool file_may_grow(int file, uint64_t bytes);

void report_device(const char *target);
void report_asking(const char *kernel);
void report_kernel(const char *kernel, bool compiled, bool lifted);
// One of AMD's libraries is given work, whose kernels the driver does not see. Call it with the driver lock
// held.
void report_forwarded(void);
void report_refused(const char *kernel, const char *reason);
void report_unsupported(const char *function, const char *reason);
// For the failure summary of `redwarp run`. False means that nobody will read it.
bool report_trouble(const char *kind, const char *kernel, const char *text);

// A kernel's "launches" line. It is mapped and updated in place, so that it outlives a crash.
struct launch_counter {
    bool unwanted;  // No report was asked for, or it cannot be written.
    void *mapping;
    size_t mapping_size;
    char *count, *last, *running;
};

// Call these with the driver lock held.
void report_launch(struct launch_counter *counter, const char *kernel);
// Only launches that are waited for say this.
void report_running(struct launch_counter *counter, bool running);
void launch_counter_close(struct launch_counter *counter);
