#include "supervision.h"

#include <inttypes.h>

#include "../api/entry_points.h"
#include "launch_capture.h"
#include "watchdog.h"

static struct {
    bool known, any, blocking, names_failures;
    double timeout;
    char *wanted_kernel, *capture_path;
} settings;

static bool is_on(const char *variable) {
    const char *value = getenv(variable);
    return value && !strcmp(value, "1");
}

static char *text_of(const char *variable) {
    const char *value = getenv(variable);
    return value && *value ? strdup(value) : NULL;
}

static void read_settings(void) {
    // Whole milliseconds, since the program's locale decides how a fraction is read.
    const char *timeout = getenv("REDWARP_KERNEL_TIMEOUT_MS");
    settings.timeout = timeout ? strtoull(timeout, NULL, 10) / 1000.0 : 0;
    settings.names_failures = is_on("REDWARP_SYNC");
    settings.blocking = settings.names_failures || is_on("CUDA_LAUNCH_BLOCKING");
    settings.capture_path = text_of("REDWARP_CAPTURE_FILE");
    settings.wanted_kernel = settings.capture_path ? text_of("REDWARP_CAPTURE") : NULL;
    settings.any = settings.blocking || settings.timeout || settings.wanted_kernel;
    settings.known = true;
}

bool launches_are_watched(void) {
    if (!settings.known)
        read_settings();
    return settings.any;
}

void describe_launch(struct buffer *text, const struct watched_launch *watched) {
    const unsigned *grid = watched->launch->grid, *block = watched->launch->block;
    buffer_print(text, "launch %" PRIu64 ", grid %u x %u x %u, block %u x %u x %u", watched->number, grid[0],
                 grid[1], grid[2], block[0], block[1], block[2]);
}

static bool is_to_be_captured(const struct kernel *kernel) {
    static uint64_t seen;
    static bool done;
    if (done || !settings.wanted_kernel || !kernel_is_called(kernel->name, settings.wanted_kernel))
        return false;
    const char *which = getenv("REDWARP_CAPTURE_LAUNCH");
    done = ++seen >= (which ? strtoull(which, NULL, 10) : 1);
    return done;
}

void watch_before(struct watched_launch *watched) {
    struct kernel *kernel = watched->function->kernel;
    if (is_to_be_captured(kernel))
        watched->snapshot = snapshot_begin(settings.capture_path, watched);
    if (settings.timeout)
        watched->timed = watchdog_before(watched, settings.timeout);
    if (settings.blocking || watched->snapshot)
        report_running(&kernel->launches, true);
}

static void name_failure(const struct watched_launch *watched, CUresult error) {
    const char *name;
    api_cuGetErrorName(error, &name);
    SCOPED_BUFFER(text);
    buffer_print(&text, "%s (", name ? name : "an unknown error");
    describe_launch(&text, watched);
    buffer_print(&text, ")");
    if (!text.failed)
        report_trouble("failed", watched->function->kernel->name, text.data);
}

CUresult watch_after(struct watched_launch *watched, CUresult dispatched) {
    if (watched->timed)
        watchdog_after(watched->timed, watched->stream);
    if (!settings.blocking && !watched->snapshot)
        return dispatched;
    CUresult result = dispatched ? dispatched : stream_wait(watched->stream);
    report_running(&watched->function->kernel->launches, false);
    if (watched->snapshot)
        snapshot_finish(watched->snapshot, result);
    if (result && settings.names_failures)
        name_failure(watched, result);
    return settings.blocking ? result : dispatched;
}
