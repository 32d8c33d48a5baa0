// The little that the audit library needs of a C library. It links none: the loader would have to map and
// start a second one in every process.
#pragma once

#include <asm/errno.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#define EXPORT __attribute__((visibility("default")))

enum { PAGE_BYTES = 4096 };

static inline long system_call(long number, const void *first, const void *second, long third) {
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return result;
}

// The kernel copies the set of signals before it refuses the action, so this changes nothing.
static inline bool is_readable(const void *address) {
    long result;
    register long set_bytes __asm__("r10") = sizeof(long);
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"((long)SYS_rt_sigprocmask), "D"(-1L), "S"((size_t)address & -sizeof(long)), "d"(0L),
                       "r"(set_bytes)
                     : "rcx", "r11", "memory");
    return result != -EFAULT;
}

static inline bool read_link(const char *path, char target[PATH_MAX]) {
    long size = system_call(SYS_readlink, path, target, PATH_MAX - 1);
    target[size > 0 ? size : 0] = '\0';
    return size > 0;
}

// What follows the prefix, or NULL if the text does not start with it.
static inline const char *after(const char *prefix, const char *text) {
    while (*prefix && *prefix == *text) {
        prefix++;
        text++;
    }
    return *prefix ? NULL : text;
}

static inline bool is_same(const char *text, const char *other) {
    const char *rest = after(text, other);
    return rest && !*rest;
}

static inline const char *file_name(const char *path) {
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

// Returns the new end of the text.
static inline char *append(char *end, const char *text) {
    while ((*end = *text++))
        end++;
    return end;
}

static inline size_t read_number(const char *digits) {
    size_t number = 0;
    for (; digits && *digits >= '0' && *digits <= '9'; digits++)
        number = number * 10 + (*digits - '0');
    return number;
}

static inline char *append_number(char *end, size_t number) {
    if (number >= 10)
        end = append_number(end, number / 10);
    return append(end, (char[]){'0' + number % 10, '\0'});
}
