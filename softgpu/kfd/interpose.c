// Takes the place of the few C library functions through which ROCm reaches the kernel.
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "kfd.h"

#define REAL(function) ((typeof(&function))dlsym(RTLD_NEXT, #function))
#define REMEMBERED(function)                                                                                 \
    ({                                                                                                       \
        static _Atomic(typeof(&function)) address;                                                           \
        address ?: (address = REAL(function));                                                               \
    })

// Thread-local, since ROCm reads each folder to its end in one go.
static _Thread_local struct {
    DIR *handle;
    int next, count;
    struct dirent entry;
} listing;

static atomic_int kfd_descriptor = -1;
_Thread_local unsigned last_render_node;

static const char *in_topology(const char *path) {
    static const char root[] = "/sys/devices/virtual/kfd/kfd/topology/";
    return path && !strncmp(path, root, strlen(root)) && start_machine() ? path + strlen(root) : NULL;
}

static bool is_render_node(const char *path) {
    unsigned minor;
    if (sscanf(path, "/dev/dri/renderD%u", &minor) != 1 || !start_machine() ||
        minor - FIRST_RENDER_MINOR >= settings.device_count)
        return false;
    last_render_node = minor - FIRST_RENDER_MINOR;
    return true;
}

EXPORT int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    if (!strcmp(path, "/dev/kfd") && start_machine())
        return kfd_descriptor = fcntl(memory_file(), F_DUPFD_CLOEXEC, 0);
    if (is_render_node(path))
        return fcntl(memory_file(), F_DUPFD_CLOEXEC, 0);
    return REMEMBERED(open)(path, flags, mode);
}

EXPORT int ioctl(int descriptor, unsigned long request, ...) {
    va_list list;
    va_start(list, request);
    void *arguments = va_arg(list, void *);
    va_end(list);
    if (descriptor != kfd_descriptor || descriptor < 0 || field(request, 8, 8) != 'K')
        return REMEMBERED(ioctl)(descriptor, request, arguments);
    // Only the number counts, since the size in a request grows from version to version.
    int error = kfd_ioctl(field(request, 0, 8), arguments);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

EXPORT FILE *fopen(const char *path, const char *mode) {
    const char *inner = in_topology(path);
    if (!inner)
        return REMEMBERED(fopen)(path, mode);
    char *text = topology_file(inner);
    FILE *file = text ? fmemopen(NULL, strlen(text) + 1, "w+") : NULL;
    if (file) {
        fputs(text, file);
        rewind(file);
    } else {
        errno = ENOENT;
    }
    free(text);
    return file;
}

EXPORT DIR *opendir(const char *path) {
    const char *inner = in_topology(path);
    int count = inner ? topology_entries(inner) : -1;
    if (count < 0)
        return REMEMBERED(opendir)(path);
    // A real handle, so that closedir needs no stand-in.
    listing.next = 0;
    listing.count = count;
    return listing.handle = REMEMBERED(opendir)("/");
}

EXPORT struct dirent *readdir(DIR *handle) {
    if (handle != listing.handle)
        return REMEMBERED(readdir)(handle);
    if (listing.next == listing.count)
        return (void *)(listing.handle = NULL);
    listing.entry.d_type = DT_DIR;
    snprintf(listing.entry.d_name, sizeof listing.entry.d_name, "%d", listing.next++);
    return &listing.entry;
}
