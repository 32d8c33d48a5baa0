// libcuda.so, for programs that open or link that name. A wheel cannot hold a symbolic link, and a copy of
// the driver would have a state of its own, so each function here jumps to the one in libcuda.so.1.
#include <dlfcn.h>
#include <stdbool.h>

#include "../common/entry_point_macros.h"

#define FORWARD(name, suffix, ending, per_thread, version)                                                   \
    __attribute__((used)) static void *target_##name##suffix##ending;                                        \
    EXPORT __attribute__((naked)) void name##suffix##ending(void) {                                          \
        __asm__("jmp *target_" #name #suffix #ending "(%rip)");                                              \
    }
#define EACH_SYMBOL FORWARD
#include "../common/entry_points.def"

__attribute__((constructor)) static void find_targets(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
#define LOOK_UP(name, suffix, ending, per_thread, version)                                                   \
    target_##name##suffix##ending = dlsym(driver, #name #suffix #ending);
#define EACH_SYMBOL LOOK_UP
#include "../common/entry_points.def"
}
