// The C library's functions that take a path get wrappers, which first make the call as it is. Only if that
// finds no file do they read the path, so a bad pointer still gets its error and real files still win.
//
// The wrappers are put in the C library's symbol table. The loader's own hook for bindings would miss
// programs that are built with -fno-plt, as conda's and Arch's Python are.
#include "driver_files.h"

#include <asm/errno.h>
#include <linux/memfd.h>

#include "../common/driver_release.h"
#include "symbols.h"

#define VERSION_FILE "/proc/driver/nvidia/version"
#define VERSION_TEXT                                                                                         \
    "NVRM version: NVIDIA UNIX x86_64 Kernel Module  " DRIVER_RELEASE "  (redwarp's stand-in)\n"
#define OPEN_FILES "/proc/self/fd/"

static const char *const devices[] = {"/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm"};

enum purpose { LOOKS, OPENS, OPENS_STREAM };

// Each function, which of its arguments is the path, and what it does. Programs that were built before
// glibc 2.33 call the __xstat forms.
// clang-format off
#define FUNCTIONS(X)                                                                                         \
    X(access, 0, LOOKS) X(eaccess, 0, LOOKS) X(euidaccess, 0, LOOKS) X(faccessat, 1, LOOKS)                  \
    X(stat, 0, LOOKS) X(stat64, 0, LOOKS) X(lstat, 0, LOOKS) X(lstat64, 0, LOOKS)                            \
    X(fstatat, 1, LOOKS) X(fstatat64, 1, LOOKS) X(statx, 1, LOOKS)                                           \
    X(__xstat, 1, LOOKS) X(__xstat64, 1, LOOKS) X(__lxstat, 1, LOOKS) X(__lxstat64, 1, LOOKS)                \
    X(__fxstatat, 2, LOOKS) X(__fxstatat64, 2, LOOKS)                                                        \
    X(getxattr, 0, LOOKS) X(lgetxattr, 0, LOOKS) X(listxattr, 0, LOOKS) X(llistxattr, 0, LOOKS)              \
    X(open, 0, OPENS) X(open64, 0, OPENS) X(__open_2, 0, OPENS) X(__open64_2, 0, OPENS)                      \
    X(openat, 1, OPENS) X(openat64, 1, OPENS) X(__openat_2, 1, OPENS) X(__openat64_2, 1, OPENS)              \
    X(fopen, 0, OPENS_STREAM) X(fopen64, 0, OPENS_STREAM)
// clang-format on

// All their arguments and results are in integer registers, so one type serves.
enum { MOST_ARGUMENTS = 5 };
typedef long Function(long, long, long, long, long);

static int *(*errno_location)(void);
static bool is_disabled;

static long call(Function *function, const long arguments[MOST_ARGUMENTS]) {
    return function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
}

static bool has_failed(long result, enum purpose purpose) {
    return purpose == OPENS_STREAM ? !result : (int)result < 0;
}

// What stands for the file as far as its kind and permissions go.
static const char *likeness_of(const char *path) {
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++)
        if (is_same(devices[i], path))
            return "/dev/null";
    return is_same(VERSION_FILE, path) ? "/proc/version" : NULL;
}

// Returns a descriptor, and a path by which it can be opened again.
static long make_version_file(char *path) {
    long file = system_call(SYS_memfd_create, "redwarp-driver-version", (void *)MFD_CLOEXEC, 0);
    if (file >= 0) {
        system_call(SYS_write, (void *)file, VERSION_TEXT, sizeof VERSION_TEXT - 1);
        system_call(SYS_fchmod, (void *)file, (void *)0444, 0);
        append_number(append(path, OPEN_FILES), file);
    }
    return file;
}

static long call_or_stand_in(Function *function, int path_index, enum purpose purpose, long *arguments) {
    int *error = errno_location(), error_before = *error;
    long result = call(function, arguments);
    const char *path = (const char *)arguments[path_index], *likeness;
    if (!has_failed(result, purpose) || *error != ENOENT || !path || !(likeness = likeness_of(path)))
        return result;
    char version_path[sizeof OPEN_FILES + 20];
    long version_file = -1;
    if (purpose != LOOKS && is_same(VERSION_FILE, path) &&
        (version_file = make_version_file(version_path)) < 0)
        return result;
    arguments[path_index] = (long)(version_file < 0 ? likeness : version_path);
    *error = error_before;
    result = call(function, arguments);
    if (version_file >= 0)
        system_call(SYS_close, (void *)version_file, NULL, 0);
    return result;
}

#define WRAPPER(name, path_index, purpose)                                                                   \
    static Function *real_##name;                                                                            \
    static long wrap_##name(long a, long b, long c, long d, long e) {                                        \
        return call_or_stand_in(real_##name, path_index, purpose, (long[]){a, b, c, d, e});                  \
    }
FUNCTIONS(WRAPPER)

#define ROW(name, ...) {#name, &real_##name, wrap_##name},
static const struct {
    const char *name;
    Function **real, *wrapper;
} functions[] = {FUNCTIONS(ROW)};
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

void offer_driver_files(const struct link_map *library) {
    // A second C library, from dlmopen, has an errno of its own and is left alone.
    if (is_disabled || errno_location || !is_same("libc.so.6", file_name(library->l_name)))
        return;
    const ElfW(Sym) *locator = find_function(library, "__errno_location");
    if (!locator)
        return;
    errno_location = (void *)(library->l_addr + locator->st_value);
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
        *functions[i].real = (Function *)(library->l_addr + symbols[i]->st_value);
        symbols[i]->st_value = (uintptr_t)functions[i].wrapper - library->l_addr;
    }
    set_symbols_writable(library, first, last, false);
}
