#include "library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>

// So that a program that goes on making new mistakes neither floods its terminal nor grows.
enum { MOST_MESSAGES = 4096 };

void say_once(const char *format, ...) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *said;
    static int count;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int (*compare)(const void *, const void *) = (void *)strcmp;
    pthread_mutex_lock(&lock);
    if (count < MOST_MESSAGES && !tfind(text, &said, compare)) {
        char *copy = strdup(text);
        if (copy && !tsearch(copy, &said, compare))
            free(copy);
        count++;
        fprintf(stderr, "redwarp: %s\n", text);
    }
    pthread_mutex_unlock(&lock);
}

static const void *table;

// By name, since the libraries that only refuse are not linked with the driver.
static void find_table(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    CUresult (*get)(const void **, const CUuuid *) = driver ? dlsym(driver, "cuGetExportTable") : NULL;
    if (!get || get(&table, &(CUuuid)NATIVE_TABLE_ID))
        table = NULL;
}

const struct native_table *driver_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_table);
    return table;
}

long refuse(const char *function, long status) {
    const char *reason = "redwarp's stand-in for its library lacks it";
    if (driver_table())
        driver_table()->unsupported(function, reason);
    else
        say_once("%s is not supported: %s", function, reason);
    return status;
}

bool version_property(struct version version, int property, int *value) {
    const int values[] = {version.major, version.minor, version.patch};
    if (!value || (unsigned)property >= COUNT(values))
        return false;
    *value = values[property];
    return true;
}
