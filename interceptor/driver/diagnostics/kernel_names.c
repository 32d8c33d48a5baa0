#include "kernel_names.h"

#include <dlfcn.h>

static char *demangle(const char *name) {
    static char *(*cxa_demangle)(const char *, char *, size_t *, int *);
    static bool sought;
    if (!sought) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
        sought = true;
    }
    return cxa_demangle && !strncmp(name, "_Z", 2) ? cxa_demangle(name, NULL, NULL, NULL) : NULL;
}

static void remove_all(char *text, const char *part) {
    for (char *found; (found = strstr(text, part));)
        memmove(found, found + strlen(part), strlen(found + strlen(part)) + 1);
}

bool kernel_is_called(const char *name, const char *wanted) {
    if (!strcmp(name, wanted))
        return true;
    SCOPED char *signature = demangle(name);
    if (!signature)
        return false;
    if (!strcmp(signature, wanted))
        return true;
    remove_all(signature, "(anonymous namespace)::");
    const char *bare = signature + (strncmp(signature, "void ", 5) ? 0 : 5);
    size_t size = strlen(wanted);
    return !strncmp(bare, wanted, size) && (bare[size] == '(' || bare[size] == '<');
}
