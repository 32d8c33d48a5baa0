// Opens NVIDIA's files in the less usual ways, and then has a thread cancelled
// in `open`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define VERSION "/proc/driver/nvidia/version"

// A file that root has made by mistake is removed again.
static void describe(const char *path, int file) {
  struct stat facts;
  if (file < 0 || fstat(file, &facts))
    puts(strerror(errno));
  else
    puts(S_ISCHR(facts.st_mode) ? "device" : unlink(path) ? "file" : "made");
  close(file);
}

#if __GLIBC_PREREQ(2, 35)
// With this, libgcc sees only the program's namespace, as conda's does and any
// on a glibc before 2.35.
static int find_segments(struct dl_phdr_info *library, size_t size,
                         void *answer) {
  struct dl_find_object *object = answer;
  int has_address = 0;
  for (const ElfW(Phdr) *each = library->dlpi_phdr;
       each < library->dlpi_phdr + library->dlpi_phnum; each++) {
    char *start = (char *)library->dlpi_addr + each->p_vaddr;
    has_address |=
        each->p_type == PT_LOAD &&
        (size_t)((char *)object->dlfo_map_start - start) < each->p_memsz;
    if (each->p_type == PT_GNU_EH_FRAME)
      object->dlfo_eh_frame = start;
  }
  return has_address;
}

int _dl_find_object(void *address, struct dl_find_object *object) {
  object->dlfo_map_start = address;
  return dl_iterate_phdr(find_segments, object) ? 0 : -1;
}
#endif

static void clean_up(void *text) { puts(text); }

static void *cancel_self(void *unused) {
  pthread_cleanup_push(clean_up, "cleaned up");
  pthread_cancel(pthread_self());
  open("/etc/passwd", O_RDONLY);
  pthread_cleanup_pop(0);
  return unused;
}

// The last path ends with its page, and the one before runs off it.
static void open_stray_paths(void) {
  char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
       *end = page + 4096;
  mprotect(end, 4096, PROT_NONE);
  describe("", open(end, O_RDONLY));
  describe("", openat(AT_FDCWD, (char *)-8, O_RDONLY));
  describe("", open(memcpy(end - 7, "/dev/nv", 7), O_RDONLY));
  describe("", open(strcpy(end - 13, "/dev/nvidia0"), O_RDONLY));
}

int main(void) {
  open_stray_paths();
  describe(VERSION, open(VERSION, O_RDONLY | O_NOFOLLOW));
  describe("/dev/nvidia0", open("/dev/nvidia0", O_RDWR | O_CREAT, 0600));
  describe("/dev/nvidiactl", creat("/dev/nvidiactl", 0600));
  FILE *stream = fopen("/dev/nvidia-uvm", "w");
  describe("/dev/nvidia-uvm", stream ? dup(fileno(stream)) : -1);
  close(0);
  printf("%d\n", open(VERSION, O_RDONLY));
  pthread_t thread;
  return pthread_create(&thread, NULL, cancel_self, NULL) ||
         pthread_join(thread, NULL);
}
