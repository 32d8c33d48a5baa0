#include "supervision.h"

#include "../../common/environment.h"
#include "../core/errors.h"
#include "kernel_names.h"
#include "launch_capture.h"
#include "watchdog.h"

static struct {
    bool known, any, blocking, names_failures;
    double timeout;
    char *wanted_kernel, *capture_path;
} settings;

static char *text_of(enum environment_variable variable) {
    return environment_has(variable) ? strdup(environment_get(variable)) : NULL;
}

static void read_settings(void) {
    // Whole milliseconds, since the program's locale decides how a fraction is read.
    const char *timeout = environment_get(ENV_KERNEL_TIMEOUT_MS);
    settings.timeout = timeout ? strtoull(timeout, NULL, 10) / 1000.0 : 0;
    settings.names_failures = environment_is(ENV_SYNC, "1");
    settings.blocking = settings.names_failures || environment_is(ENV_CUDA_LAUNCH_BLOCKING, "1");
    settings.capture_path = text_of(ENV_CAPTURE_FILE);
    settings.wanted_kernel = settings.capture_path ? text_of(ENV_CAPTURE) : NULL;
    settings.any = settings.blocking || settings.timeout || settings.wanted_kernel;
    settings.known = true;
}

bool launches_are_supervised(void) {
    if (!settings.known)
        read_settings();
    return settings.any;
}

static bool is_to_be_captured(const struct kernel *kernel) {
    static uint64_t seen;
    static bool done;
    if (done || !settings.wanted_kernel || !kernel_is_called(kernel->name, settings.wanted_kernel))
        return false;
    const char *which = environment_get(ENV_CAPTURE_LAUNCH);
    done = ++seen >= (which ? strtoull(which, NULL, 10) : 1);
    return done;
}

void supervision_before(struct supervised_launch *supervised) {
    struct kernel *kernel = supervised->function->kernel;
    if (is_to_be_captured(kernel))
        supervised->capture = launch_capture_begin(settings.capture_path, supervised);
    if (settings.timeout)
        supervised->timed = watchdog_before(supervised, settings.timeout);
    if (settings.blocking || supervised->capture)
        report_running(&kernel->launches, true);
}

static void name_failure(const struct supervised_launch *supervised, CUresult error) {
    SCOPED_BUFFER(text);
    buffer_print(&text, "%s (", error_name(error) ?: "an unknown error");
    describe_launch(&text, supervised);
    buffer_print(&text, ")");
    if (!text.failed)
        report_trouble("failed", supervised->function->kernel->name, text.data);
}

CUresult supervision_after(struct supervised_launch *supervised, CUresult dispatched) {
    if (supervised->timed)
        watchdog_after(supervised->timed, supervised->stream);
    if (!settings.blocking && !supervised->capture)
        return dispatched;
    CUresult result = dispatched ? dispatched : stream_wait(supervised->stream);
    report_running(&supervised->function->kernel->launches, false);
    if (supervised->capture)
        launch_capture_finish(supervised->capture, result);
    if (result && settings.names_failures)
        name_failure(supervised, result);
    return settings.blocking ? result : dispatched;
}
