#include "call.h"

#include <stdarg.h>
#include <stdio.h>

int position_of(struct call call, const char *parameter) {
    int position = 1;
    for (const char *word = call.parameters; *word;) {
        size_t length = strcspn(word, "()[]*, ");
        if (length == strlen(parameter) && !strncmp(word, parameter, length))
            break;
        position += *word == ',';
        word += MAX(length, 1);
    }
    return position;
}

int reject(struct call call, const char *parameter, const char *format, ...) {
    char expectation[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(expectation, sizeof expectation, format, arguments);
    va_end(arguments);
    say_invalid(expectation);
    if (call.info)
        cuMemsetD32Async((CUdeviceptr)call.info, -position_of(call, parameter), 1, call.handle->base.stream);
    return INVALID_VALUE;
}

int check_type(struct call call, const char *name, int type, int expected) {
    if (type == expected)
        return SUCCESS;
    char parameter[32];
    snprintf(parameter, sizeof parameter, "%s_type", name);
    return reject(call, parameter, "%s == %d, to go with the type of a", parameter, expected);
}
