#include "report.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../../common/environment.h"
#include "buffer.h"

enum { DIGITS = 16 };

// The file is opened for each line, since a program may close descriptors that it does not know.
static int open_events(void) {
    const char *path = environment_get(ENV_EVENTS);
    return path && *path ? open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
}

static void add_text_field(struct buffer *line, const char *name, const char *text) {
    buffer_print(line, "%s\"%s\":\"", line->size ? "," : "{", name);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\')
            buffer_print(line, "\\u%04x", *c);
        else
            buffer_add(line, c, 1);
    }
    buffer_print(line, "\"");
}

bool file_may_grow(int file, uint64_t bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return true;
    return lseek(file, 0, SEEK_END) + bytes <= limit.rlim_cur;
}

static bool write_line(int file, struct buffer *line) {
    buffer_print(line, "}\n");
    return !line->failed && file_may_grow(file, line->size) &&
           write(file, line->data, line->size) == (ssize_t)line->size;
}

static bool append(struct buffer *line) {
    int file = open_events();
    if (file < 0)
        return false;
    bool written = write_line(file, line);
    close(file);
    return written;
}

static void begin_event(struct buffer *line, const char *event, const char *field, const char *text) {
    add_text_field(line, "event", event);
    add_text_field(line, field, text);
}

void report_device(const char *target) {
    SCOPED_BUFFER(line);
    begin_event(&line, "device", "target", target);
    append(&line);
}

void report_asking(const char *kernel) {
    SCOPED_BUFFER(line);
    begin_event(&line, "asking", "kernel", kernel);
    append(&line);
}

void report_kernel(const char *kernel, bool compiled, bool lifted) {
    SCOPED_BUFFER(line);
    begin_event(&line, "kernel", "kernel", kernel);
    buffer_print(&line, ",\"compiled\":%s", compiled ? "true" : "false");
    buffer_print(&line, ",\"lifted\":%s", lifted ? "true" : "false");
    append(&line);
}

void report_forwarded(void) {
    static bool is_reported;
    if (is_reported)
        return;
    is_reported = true;
    SCOPED_BUFFER(line);
    add_text_field(&line, "event", "forwarded");
    append(&line);
}

void report_refused(const char *kernel, const char *reason) {
    SCOPED_BUFFER(line);
    begin_event(&line, "refused", "kernel", kernel);
    add_text_field(&line, "reason", reason);
    append(&line);
}

void report_unsupported(const char *function, const char *reason) {
    SCOPED_BUFFER(line);
    begin_event(&line, "unsupported", "function", function);
    add_text_field(&line, "reason", reason);
    append(&line);
}

bool report_trouble(const char *kind, const char *kernel, const char *text) {
    SCOPED_BUFFER(line);
    begin_event(&line, "trouble", "kind", kind);
    add_text_field(&line, "kernel", kernel);
    add_text_field(&line, "text", text);
    return append(&line);
}

static void start_counter(struct launch_counter *counter, const char *kernel) {
    counter->unwanted = true;
    int file = open_events();
    if (file < 0)
        return;
    SCOPED_BUFFER(line);
    begin_event(&line, "launches", "kernel", kernel);
    buffer_print(&line, ",\"pid\":%d,\"count\":%*d", getpid(), DIGITS, 0);
    size_t count_at = line.size - DIGITS;
    buffer_print(&line, ",\"last\":%*d", DIGITS, 0);
    size_t last_at = line.size - DIGITS;
    buffer_print(&line, ",\"running\":0");
    size_t running_at = line.size - 1;
    off_t end = write_line(file, &line) ? lseek(file, 0, SEEK_CUR) : -1;
    if (end >= (off_t)line.size) {
        size_t start = end - line.size, in_page = start % getpagesize(), size = in_page + line.size;
        char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, start - in_page);
        if (mapping != MAP_FAILED) {
            char *mapped_line = mapping + in_page;
            *counter = (struct launch_counter){false,
                                               mapping,
                                               size,
                                               mapped_line + count_at,
                                               mapped_line + last_at,
                                               mapped_line + running_at};
        }
    }
    close(file);
}

// Adds one to a decimal number that is padded on the left with spaces.
static void increment(char *digits) {
    char *digit = digits + DIGITS - 1;
    while (*digit == '9')
        *digit-- = '0';
    *digit = *digit == ' ' ? '1' : *digit + 1;
}

void report_launch(struct launch_counter *counter, const char *kernel) {
    static char launches[DIGITS + 1] = "               0";
    if (!counter->mapping)
        start_counter(counter, kernel);
    if (counter->mapping) {
        increment(counter->count);
        increment(launches);
        memcpy(counter->last, launches, DIGITS);
    }
}

void report_running(struct launch_counter *counter, bool running) {
    if (counter->mapping)
        *counter->running = running ? '1' : '0';
}

void launch_counter_close(struct launch_counter *counter) {
    if (counter->mapping)
        munmap(counter->mapping, counter->mapping_size);
}
