// Buffers. ROCm chooses their addresses and maps them for the host; the GPU has a mapping of its own.
#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kfd.h"
#include "wave/address_map.h"

#define FILE_BYTES (1ull << 60)

static _Atomic u64 file_used = FILE_ALIGNMENT, vram_used[MAX_DEVICES];
static int file = -1;

// The glibc that this is built for has no memfd_create.
int new_file(const char *name) { return syscall(SYS_memfd_create, name, MFD_CLOEXEC); }

static void create_file(void) {
    file = new_file("redwarp-softgpu");
    if (file < 0 || ftruncate(file, FILE_BYTES))
        report("the software GPU cannot make the file that holds its memory: %m");
}

int memory_file(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_file);
    return file;
}

u64 take_file_range(u64 size) { return atomic_fetch_add(&file_used, round_up(size, FILE_ALIGNMENT)); }

static u64 vram_bytes(const struct buffer *buffer) { return buffer->flags & IN_VRAM ? buffer->size : 0; }

int allocate_memory(void *arguments) {
    struct {
        u64 address, size;
        struct buffer *handle;
        u64 offset; // for a user pointer, the host's address comes in here
        u32 gpu_id, flags;
    } *request = arguments;
    struct buffer draft = {1,
                           request->address,
                           request->size,
                           request->offset,
                           request->flags,
                           device_with_id(request->gpu_id),
                           .bytes = (u8 *)request->offset};
    if (draft.device < 0 || !draft.size)
        return EINVAL;
    if (draft.flags & USER_POINTER) {
        if (msync(draft.bytes, draft.size, MS_ASYNC))
            return EFAULT;
    } else {
        if (vram_bytes(&draft) > (settings.memory << 20) - vram_used[draft.device])
            return ENOMEM;
        request->offset = draft.offset = take_file_range(draft.size);
        draft.bytes = mmap(NULL, draft.size, PROT_READ | PROT_WRITE, MAP_SHARED, memory_file(), draft.offset);
        if (draft.bytes == MAP_FAILED)
            return ENOMEM;
        vram_used[draft.device] += vram_bytes(&draft);
    }
    request->handle = memcpy(allocate(sizeof draft), &draft, sizeof draft);
    return 0;
}

void release_buffer(struct buffer *buffer) {
    if (--buffer->references)
        return;
    if (!(buffer->flags & USER_POINTER))
        munmap(buffer->bytes, buffer->size);
    if (buffer->origin) {
        release_buffer(buffer->origin);
    } else if (!(buffer->flags & USER_POINTER) && !buffer->is_foreign) {
        fallocate(memory_file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, buffer->offset, buffer->size);
        vram_used[buffer->device] -= vram_bytes(buffer);
    }
    free(buffer);
}

int free_memory(void *arguments) {
    struct buffer *buffer = *(struct buffer **)arguments;
    if (buffer->mapped_devices)
        unmap_region(buffer->address);
    release_buffer(buffer);
    return 0;
}

void map_buffer(struct buffer *buffer, u64 offset, u64 size, u64 address, bool writable) {
    map_region((struct region){
        .start = address,
        .size = MIN(size, buffer->size - offset),
        .bytes = buffer->bytes + offset,
        .across_pcie = !(buffer->flags & IN_VRAM),
        .read_only = !writable,
    });
}

struct mapping_request {
    struct buffer *buffer;
    const u32 *gpu_ids;
    u32 count, done;
};

static u32 devices_of(struct mapping_request *request) {
    u32 devices = 0;
    for (; request->done < request->count && device_with_id(request->gpu_ids[request->done]) >= 0;
         request->done++)
        devices |= 1 << device_with_id(request->gpu_ids[request->done]);
    return devices;
}

// The devices share one address space, in which a buffer stays while any of them has it mapped.
int map_memory(void *arguments) {
    struct mapping_request *request = arguments;
    struct buffer *buffer = request->buffer;
    u32 devices = devices_of(request);
    if (!atomic_fetch_or(&buffer->mapped_devices, devices) && devices)
        map_buffer(buffer, 0, buffer->size, buffer->address, buffer->flags & WRITABLE);
    return request->done == request->count ? 0 : EINVAL;
}

int unmap_memory(void *arguments) {
    struct mapping_request *request = arguments;
    u32 devices = devices_of(request), before = atomic_fetch_and(&request->buffer->mapped_devices, ~devices);
    if (before && !(before & ~devices))
        unmap_region(request->buffer->address);
    return request->done == request->count ? 0 : EINVAL;
}

int available_memory(void *arguments) {
    struct {
        u64 bytes;
        u32 gpu_id;
    } *request = arguments;
    int device = device_with_id(request->gpu_id);
    if (device < 0)
        return EINVAL;
    request->bytes = (settings.memory << 20) - vram_used[device];
    return 0;
}
