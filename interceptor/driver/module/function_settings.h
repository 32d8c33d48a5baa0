// What a program has set for a kernel on a device, or for a function.
#pragma once

#include "module.h"

// What an attribute call is about. `function` is null when it is a kernel on a device.
struct subject {
    struct kernel *kernel;
    struct function *function;
    struct settings *kernel_settings;
    const struct code *code;
};

int setting_of(const struct subject *subject, enum setting setting, int initial);
void setting_change(const struct subject *subject, enum setting setting, int value);
int max_dynamic_shared(const struct subject *subject);
unsigned function_max_dynamic_shared(const struct function *function, const struct code *code);
