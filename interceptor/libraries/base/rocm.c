#include "rocm.h"

#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>

bool rocm_describe(CUstream stream, struct native_device *device) {
    return driver_table() && !driver_table()->describe(stream, device);
}

CUresult rocm_submit(CUstream stream, const struct native_work *work) {
    return driver_table()->submit(stream, work);
}

// Only beside HIP, since a library of another ROCm would bring a second HIP.
static char *find_file(const char *name, const struct native_device *device) {
    // The second is where pip puts AMD's `rocm` package.
    static const char *const places[] = {".", "../../_rocm_sdk_libraries*/lib"};
    const char *chosen = getenv("REDWARP_ROCM_LIBRARIES");
    SCOPED char *hip = realpath(device->hip_library, NULL);
    if (!hip || (chosen && !strcmp(chosen, "0")))
        return NULL;
    const char *folder = chosen && *chosen ? chosen : dirname(hip);
    char pattern[PATH_MAX], *file = NULL;
    for (size_t i = 0; i < COUNT(places) && !file; i++) {
        glob_t found;
        snprintf(pattern, sizeof pattern, "%s/%s/lib%s.so.[0-9]", folder, places[i], name);
        if (!glob(pattern, 0, NULL, &found))
            file = strdup(found.gl_pathv[found.gl_pathc - 1]);
        globfree(&found);
    }
    return file;
}

char *rocm_open(const char *name, const struct native_device *device, const struct rocm_function *functions,
                size_t count) {
    SCOPED char *file = find_file(name, device);
    if (!file)
        return NULL;
    void *library = dlopen(file, RTLD_NOW);
    for (size_t i = 0; library && i < count; i++)
        if (!(*(void **)functions[i].address = dlsym(library, functions[i].symbol)))
            library = NULL;
    if (!library)
        say_once("AMD's %s cannot be used, so slower kernels take its place: %s", name, dlerror());
    return library ? strdup(dirname(file)) : NULL;
}
