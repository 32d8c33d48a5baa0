// The C library's functions that take a path get wrappers, which put something else in the place of a file of
// NVIDIA's that is missing.
//
// The wrappers are put in the C library's symbol table. The loader's own hook for bindings would miss
// programs that are built with -fno-plt, as conda's and Arch's Python are.
#include "driver_files.h"

#include <linux/fcntl.h>
#include <linux/memfd.h>

#include "../common/driver_release.h"
#include "symbols.h"

#define VERSION_FILE "/proc/driver/nvidia/version"
#define VERSION_TEXT                                                                                         \
    "NVRM version: NVIDIA UNIX x86_64 Kernel Module  " DRIVER_RELEASE "  (redwarp's stand-in)\n"
#define OPEN_FILES "/proc/self/fd/"

static const char *const devices[] = {"/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm"};

// Each function, and which of its arguments is the path. Programs that were built before glibc 2.33 call the
// __xstat forms. Those that open also say whether flags follow the path.
// clang-format off
#define LOOKERS(X)                                                                                           \
    X(access, 0) X(eaccess, 0) X(euidaccess, 0) X(faccessat, 1)                                              \
    X(stat, 0) X(stat64, 0) X(lstat, 0) X(lstat64, 0) X(fstatat, 1) X(fstatat64, 1) X(statx, 1)              \
    X(__xstat, 1) X(__xstat64, 1) X(__lxstat, 1) X(__lxstat64, 1) X(__fxstatat, 2) X(__fxstatat64, 2)        \
    X(getxattr, 0) X(lgetxattr, 0) X(listxattr, 0) X(llistxattr, 0)
#define OPENERS(X)                                                                                           \
    X(open, 0, true) X(open64, 0, true) X(__open_2, 0, true) X(__open64_2, 0, true)                          \
    X(openat, 1, true) X(openat64, 1, true) X(__openat_2, 1, true) X(__openat64_2, 1, true)                  \
    X(creat, 0, false) X(creat64, 0, false)                                                                  \
    X(fopen, 0, false) X(fopen64, 0, false) X(freopen, 0, false) X(freopen64, 0, false)
// clang-format on

// All their arguments and results are in integer registers, so one type serves.
enum { MOST_ARGUMENTS = 5 };
typedef long Function(long, long, long, long, long);

static int *(*errno_location)(void);
static bool is_disabled;

static long call(Function *function, const long arguments[MOST_ARGUMENTS]) {
    return function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
}

// What stands for the file as far as its kind and permissions go. Null for any other path.
static const char *likeness_of(long address) {
    const char *path = (const char *)address;
    if (!path)
        return NULL;
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++)
        if (is_same(devices[i], path))
            return "/dev/null";
    return is_same(VERSION_FILE, path) ? "/proc/version" : NULL;
}

// The path is read only once the kernel has read it, since programs test addresses with these functions.
static long look(Function *function, int path_index, long *arguments) {
    int *error = errno_location(), error_before = *error;
    long result = call(function, arguments);
    const char *likeness;
    if ((int)result >= 0 || *error != ENOENT || !(likeness = likeness_of(arguments[path_index])))
        return result;
    arguments[path_index] = (long)likeness;
    *error = error_before;
    return call(function, arguments);
}

// As far as a comparison with the longest of our paths goes. The kernel tells the program of the rest.
static bool can_compare(const char *path) {
    if ((size_t)path < PAGE_BYTES)
        return false;
    for (size_t i = 0; i < sizeof VERSION_FILE; i++) {
        if ((!i || (size_t)(path + i) % PAGE_BYTES == 0) && !is_readable(path + i))
            return false;
        if (!path[i])
            break;
    }
    return true;
}

static bool needs_stand_in(long path) {
    return can_compare((const char *)path) && likeness_of(path) &&
           system_call(SYS_access, (void *)path, NULL, 0) == -ENOENT;
}

// Returns a descriptor, and leaves the lowest one free for the program's call.
static long make_version_file(void) {
    long lowest = system_call(SYS_memfd_create, "redwarp-driver-version", (void *)MFD_CLOEXEC, 0);
    if (lowest < 0)
        return lowest;
    system_call(SYS_write, (void *)lowest, VERSION_TEXT, sizeof VERSION_TEXT - 1);
    system_call(SYS_fchmod, (void *)lowest, (void *)0444, 0);
    long file = system_call(SYS_fcntl, (void *)lowest, (void *)F_DUPFD_CLOEXEC, lowest);
    system_call(SYS_close, (void *)lowest, NULL, 0);
    return file;
}

static long open_stand_in(Function *function, int path_index, bool has_flags, long *arguments) {
    if (!is_same(VERSION_FILE, (const char *)arguments[path_index])) {
        arguments[path_index] = (long)likeness_of(arguments[path_index]);
        return call(function, arguments);
    }
    long file = make_version_file();
    if (file < 0)
        return call(function, arguments);
    char link[sizeof OPEN_FILES + 20];
    append_number(append(link, OPEN_FILES), file);
    arguments[path_index] = (long)link;
    if (has_flags)
        arguments[path_index + 1] &= ~O_NOFOLLOW;
    long result = call(function, arguments);
    system_call(SYS_close, (void *)file, NULL, 0);
    return result;
}

#define LOOKER(name, path_index)                                                                             \
    static Function *real_##name;                                                                            \
    static long wrap_##name(long a, long b, long c, long d, long e) {                                        \
        return look(real_##name, path_index, (long[]){a, b, c, d, e});                                       \
    }
LOOKERS(LOOKER)

// These read the path first, or the call could create the file. And they leave no frame on the stack: a
// thread may be cancelled in the call, and many unwinders would stop at our frame and skip the callers'
// destructors.
#define OPENER(name, path_index, has_flags)                                                                  \
    static Function *real_##name;                                                                            \
    static long wrap_##name(long a, long b, long c, long d, long e) {                                        \
        if (needs_stand_in(path_index ? b : a))                                                              \
            return open_stand_in(real_##name, path_index, has_flags, (long[]){a, b, c, d, e});               \
        __attribute__((musttail)) return real_##name(a, b, c, d, e);                                         \
    }
OPENERS(OPENER)

#define ROW(name, ...) {#name, &real_##name, wrap_##name},
static const struct {
    const char *name;
    Function **real, *wrapper;
} functions[] = {LOOKERS(ROW) OPENERS(ROW)};
enum { FUNCTION_COUNT = sizeof functions / sizeof *functions };

// The driver then has no devices either.
__attribute__((constructor)) static void read_switch(int, char **, char **environment) {
    for (const char *value; *environment; environment++)
        if ((value = after("REDWARP_DISABLE=", *environment)))
            is_disabled = *value && !is_same("0", value);
}

static ElfW(Sym) * find_function(const struct link_map *library, const char *name) {
    ElfW(Sym) *symbol = find_symbol(library, name);
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? symbol : NULL;
}

// The first library that has a function gives the one that its wrapper calls.
static void wrap_functions(const struct link_map *library) {
    ElfW(Sym) * symbols[FUNCTION_COUNT], *first = NULL, *last = NULL;
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        if (!(symbols[i] = find_function(library, functions[i].name)))
            continue;
        first = !first || symbols[i] < first ? symbols[i] : first;
        last = !last || symbols[i] > last ? symbols[i] : last;
    }
    if (!first || !set_symbols_writable(library, first, last, true))
        return;
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        if (!symbols[i])
            continue;
        if (!*functions[i].real)
            *functions[i].real = (Function *)(library->l_addr + symbols[i]->st_value);
        symbols[i]->st_value = (uintptr_t)functions[i].wrapper - library->l_addr;
    }
    set_symbols_writable(library, first, last, false);
}

void offer_driver_files(const struct link_map *library) {
    // Before glibc 2.34, libpthread has an `open` of its own.
    const char *name = file_name(library->l_name);
    if (!is_disabled && is_same("libpthread.so.0", name))
        wrap_functions(library);
    if (is_disabled || errno_location || !is_same("libc.so.6", name))
        return;
    const ElfW(Sym) *locator = find_function(library, "__errno_location");
    if (locator) {
        errno_location = (void *)(library->l_addr + locator->st_value);
        wrap_functions(library);
    }
}
