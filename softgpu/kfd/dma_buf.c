// Sharing buffers. What stands for a dma-buf is a small file that says where the buffer's memory is, which
// another process maps through its owner's descriptor.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kfd.h"

struct dma_buf {
    pid_t owner;
    int file;
    struct buffer *handle;
    struct buffer buffer;
};

int export_memory(void *arguments) {
    struct {
        struct buffer *buffer;
        u32 flags;
        i32 descriptor;
    } *request = arguments;
    struct buffer *buffer = request->buffer->origin ?: request->buffer;
    if (buffer->flags & USER_POINTER || buffer->is_foreign)
        return EPERM;
    struct dma_buf exported = {getpid(), memory_file(), buffer, *buffer};
    request->descriptor = new_file("redwarp-softgpu-buffer");
    return write(request->descriptor, &exported, sizeof exported) < 0 ? errno : 0;
}

static bool read_dma_buf(int descriptor, struct dma_buf *exported) {
    return pread(descriptor, exported, sizeof *exported, 0) == sizeof *exported;
}

// A buffer of its own for the same memory, which can have another address.
static struct buffer *alias_of(const struct dma_buf *exported) {
    const struct buffer *original = &exported->buffer;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", exported->owner, exported->file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    u8 *bytes = mmap(NULL, original->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, original->offset);
    close(file);
    if (bytes == MAP_FAILED)
        return NULL;
    struct buffer *alias = memcpy(allocate(sizeof *alias), original, sizeof *alias);
    alias->references = 1;
    alias->mapped_devices = 0;
    alias->bytes = bytes;
    alias->is_foreign = exported->owner != getpid();
    if (!alias->is_foreign)
        (alias->origin = exported->handle)->references++;
    return alias;
}

struct buffer *import_buffer(int descriptor) {
    struct dma_buf exported;
    if (!read_dma_buf(descriptor, &exported))
        return NULL;
    if (exported.owner != getpid())
        return alias_of(&exported);
    exported.handle->references++;
    return exported.handle;
}

int describe_dma_buf(void *arguments) {
    struct {
        u64 size;
        void *metadata;
        u32 metadata_size, gpu_id, flags;
        i32 descriptor;
    } *request = arguments;
    struct dma_buf exported;
    if (!read_dma_buf(request->descriptor, &exported))
        return EINVAL;
    const struct buffer *buffer = &exported.buffer;
    bool fits = request->metadata_size >= buffer->metadata.size;
    if (request->metadata && fits)
        memcpy(request->metadata, buffer->metadata.words, buffer->metadata.size);
    request->size = buffer->size;
    request->metadata_size = buffer->metadata.size;
    request->gpu_id = FIRST_GPU_ID + buffer->device;
    request->flags = buffer->flags;
    return fits || !request->metadata ? 0 : EINVAL;
}

int import_memory(void *arguments) {
    struct {
        u64 address;
        struct buffer *handle;
        u32 gpu_id;
        i32 descriptor;
    } *request = arguments;
    struct dma_buf exported;
    if (!read_dma_buf(request->descriptor, &exported) || !(request->handle = alias_of(&exported)))
        return EINVAL;
    request->handle->address = request->address;
    return 0;
}
