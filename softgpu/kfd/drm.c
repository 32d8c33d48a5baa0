// The part of libdrm that ROCm uses: to name a device, for virtual memory management, and to share memory.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kfd.h"
#include "wave/address_map.h"

#define IS_INTEGRATED 1

enum { COMMAND_MMAP = 1, OPERATION_MAP = 1, OPERATION_UNMAP = 2 };
enum { HEAP_GTT = 2, HEAP_VRAM = 4 };

struct drm_device {
    int descriptor;
    const struct target *target;
};

// The start of libdrm's amdgpu_gpu_info.
struct gpu_info {
    u32 asic_id, revision, external_revision, family;
    u64 flags, engine_clock, memory_clock;
    u32 shader_engines, arrays_per_engine, pipes[5], enabled_pipes, counter_kilohertz;
};

EXPORT int drmOpenRender(int minor) {
    char path[64];
    snprintf(path, sizeof path, "/dev/dri/renderD%d", minor);
    return open(path, O_RDWR | O_CLOEXEC);
}

EXPORT int drmClose(int descriptor) { return close(descriptor); }

EXPORT int amdgpu_device_initialize(int descriptor, u32 *major, u32 *minor, struct drm_device **device) {
    *major = 3;
    *minor = 57;
    *device = allocate(sizeof **device);
    (*device)->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    (*device)->target = settings.devices[last_render_node]; // all nodes are one file, so this must tell
    return 0;
}

EXPORT int amdgpu_device_deinitialize(struct drm_device *device) {
    close(device->descriptor);
    free(device);
    return 0;
}

EXPORT int amdgpu_device_get_fd(struct drm_device *device) { return device->descriptor; }

EXPORT const char *amdgpu_get_marketing_name(struct drm_device *) { return "redwarp software GPU"; }

EXPORT int amdgpu_query_gpu_info(struct drm_device *device, struct gpu_info *info) {
    static const u8 families[] = {[8] = 130, [9] = 141, [10] = 143, [11] = 145, [12] = 152};
    *info = (struct gpu_info){
        .family = families[device->target->major],
        .flags = device->target->features & INTEGRATED ? IS_INTEGRATED : 0,
        .counter_kilohertz = 1000 * device->target->clock_megahertz,
    };
    return 0;
}

struct imported {
    struct buffer *buffer;
    u64 size;
};

EXPORT int amdgpu_bo_import(struct drm_device *, int, u32 descriptor, struct imported *result) {
    result->buffer = import_buffer(descriptor);
    result->size = result->buffer ? result->buffer->size : 0;
    return result->buffer ? 0 : -EINVAL;
}

// libdrm's amdgpu_bo_info.
struct buffer_info {
    u64 size, alignment;
    u32 heap;
    u64 flags;
    struct metadata metadata;
};

EXPORT int amdgpu_bo_query_info(struct buffer *buffer, struct buffer_info *info) {
    u32 heap = buffer->flags & IN_VRAM ? HEAP_VRAM : HEAP_GTT;
    *info = (struct buffer_info){buffer->size, PAGE_BYTES, heap, .metadata = buffer->metadata};
    return 0;
}

EXPORT int amdgpu_bo_set_metadata(struct buffer *buffer, const struct metadata *metadata) {
    buffer->metadata = *metadata;
    return 0;
}

EXPORT int amdgpu_bo_free(struct buffer *buffer) {
    release_buffer(buffer);
    return 0;
}

// ROCm asks for this number only to turn it into the offset at which the host maps the buffer.
EXPORT int amdgpu_bo_export(struct buffer *buffer, int, u32 *number) {
    *number = buffer->offset / FILE_ALIGNMENT;
    return 0;
}

EXPORT int drmCommandWriteRead(int, unsigned long command, void *arguments, unsigned long) {
    if (command != COMMAND_MMAP)
        return -EINVAL;
    *(u64 *)arguments = (u64)FILE_ALIGNMENT * *(u32 *)arguments;
    return 0;
}

EXPORT int amdgpu_bo_va_op(struct buffer *buffer, u64 offset, u64 size, u64 address, u64, u32 operation) {
    // libdrm makes every such mapping writable, whatever the flags say.
    if (operation == OPERATION_MAP)
        map_buffer(buffer, offset, size, address, true);
    else if (operation == OPERATION_UNMAP)
        unmap_region(address);
    return operation == OPERATION_MAP || operation == OPERATION_UNMAP ? 0 : -EINVAL;
}
