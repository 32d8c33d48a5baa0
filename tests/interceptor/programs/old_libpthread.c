// Before glibc 2.34, libpthread had an `open` of its own, which programs found
// before the C library's.
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *path, int flags, int mode) {
  return syscall(SYS_open, path, flags, mode);
}
