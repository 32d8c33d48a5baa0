#include "function_settings.h"

#include "../core/generation.h"

int setting_of(const struct subject *subject, enum setting setting, int initial) {
    if (subject->function && subject->function->settings.is_set[setting])
        return subject->function->settings.values[setting];
    return subject->kernel_settings->is_set[setting] ? subject->kernel_settings->values[setting] : initial;
}

void setting_change(const struct subject *subject, enum setting setting, int value) {
    struct settings *settings = subject->function ? &subject->function->settings : subject->kernel_settings;
    // Many programs set the same value before every launch.
    if (!settings->is_set[setting] || settings->values[setting] != value)
        generations.plans++;
    settings->is_set[setting] = true;
    settings->values[setting] = value;
}

int max_dynamic_shared(const struct subject *subject) {
    int spare = DEFAULT_SHARED_BYTES - MIN(subject->code->static_shared, DEFAULT_SHARED_BYTES);
    return setting_of(subject, SETTING_MAX_DYNAMIC_SHARED, spare);
}

unsigned function_max_dynamic_shared(const struct function *function, const struct code *code) {
    struct kernel_on_device *placed =
        &function->kernel->on_device[function->module->context->device->ordinal];
    return max_dynamic_shared(
        &(struct subject){function->kernel, (struct function *)function, &placed->settings, code});
}
