#include "log.h"

#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>

#include "buffer.h"
#include "log_callbacks.h"
#include "report.h"
#include "thread.h"

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

static bool is_new(const char *text) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *said;
    if (driver_state == DRIVER_FORKED)
        return true;  // A thread of the parent may have held the lock.
    pthread_mutex_lock(&lock);
    bool known = tfind(text, &said, compare_texts);
    char *copy = known ? NULL : strdup(text);
    if (copy && !tsearch(copy, &said, compare_texts))
        free(copy);
    pthread_mutex_unlock(&lock);
    return !known;
}

static void say(const char *text) {
    SCOPED_BUFFER(line);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool is_c1_control = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;  // U+0080 to U+009F
        if (is_c1_control)
            buffer_print(&line, "\\x%02x", *++c);
        else if (*c < ' ' || *c == 0x7f)
            buffer_print(&line, "\\x%02x", *c);
        else
            buffer_add(&line, c, 1);
    }
    if (line.data) {
        fprintf(stderr, "redwarp: %s\n", line.data);
        log_to_callbacks(line.data);
    }
}

void say_once(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return;
    if (is_new(text)) {
        say(text);
        report_trouble("said", "", text);
    }
    free(text);
}

CUresult unsupported(const char *what, const char *reason) {
    SCOPED_BUFFER(text);
    buffer_print(&text, "%s is not supported: %s", what, reason);
    if (text.data && is_new(text.data)) {
        say(text.data);
        report_unsupported(what, reason);
    }
    return CUDA_ERROR_NOT_SUPPORTED;
}
