// Prints what each of the C library's ways to look says of the path in argv[1], and the file's first line.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// What programs that were built before glibc 2.33 call.
int old_stat(int version, const char *path, struct stat *facts);
int old_fstatat(int version, int folder, const char *path, struct stat *facts, int flags);
__asm__(".symver old_stat, __xstat@GLIBC_2.2.5");
__asm__(".symver old_fstatat, __fxstatat@GLIBC_2.4");

#define TRY(call) \
    (errno = 0, file = (call), printf("%s\n", file < 0 || errno ? strerrorname_np(errno) : "found"))

int main(int count, char **arguments) {
    const char *volatile path = count > 1 ? arguments[1] : (const char *)8;
    volatile int reading = O_RDONLY;  // A fortified build then calls __open_2.
    struct stat facts = {0};
    struct statx more;
    int file, first_free = dup(0);
    close(first_free);
    TRY(access(path, R_OK));
    TRY(faccessat(AT_FDCWD, path, R_OK, 0));
    TRY(statx(AT_FDCWD, path, 0, STATX_MODE, &more));
    TRY(old_stat(1, path, &facts));
    TRY(old_fstatat(1, AT_FDCWD, path, &facts, 0));
    TRY(fstatat(AT_FDCWD, path, &facts, 0));
    TRY(stat(path, &facts));
    TRY(lstat(path, &facts));
    TRY(open(path, reading));
    close(file);
    TRY(openat(AT_FDCWD, path, O_RDONLY));
    close(file);
    FILE *stream;
    char line[200] = "";
    TRY((stream = fopen(path, "r")) ? 0 : -1);
    if (stream && fgets(line, sizeof line, stream))
        line[strcspn(line, "\n")] = '\0';
    if (stream)
        fclose(stream);
    printf("%s\n%s\n", S_ISCHR(facts.st_mode) ? "device" : S_ISREG(facts.st_mode) ? "file" : "nothing", line);
    return dup(0) != first_free || dup(0) != first_free + 1;
}
