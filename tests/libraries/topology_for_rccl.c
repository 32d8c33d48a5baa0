// RCCL reads the cards' addresses from /sys/class/kfd, which the emulated KFD
// does not show. This preloaded library puts the folder $KFD_CLASS in its
// place.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *moved(const char *path) {
  static const char root[] = "/sys/class/kfd";
  static __thread char instead[4096];
  if (!path || strncmp(path, root, strlen(root)))
    return path;
  snprintf(instead, sizeof instead, "%s%s", getenv("KFD_CLASS"),
           path + strlen(root));
  return instead;
}

#define MOVED(Result, name, Second)                                            \
  Result name(const char *path, Second second) {                               \
    return ((typeof(name) *)dlsym(RTLD_NEXT, #name))(moved(path), second);     \
  }
MOVED(int, stat, void *)
MOVED(FILE *, fopen, const char *)
MOVED(void *, opendir, void *)
