// The KFD front: what AMD's kernel driver offers, inside the process, so that ROCm runs unmodified.
// Layouts and numbers are those of Linux's kfd_ioctl.h. Handlers return 0 or an errno.
#pragma once

#include <stdatomic.h>

#include "machine/dispatch.h"
#include "settings.h"

#define FIRST_GPU_ID 0x5100
#define FIRST_RENDER_MINOR 128
#define FILE_ALIGNMENT (64 << 10)

// The device's number, or -1.
INLINE int device_with_id(u32 gpu_id) {
    return gpu_id - FIRST_GPU_ID < settings.device_count ? (int)(gpu_id - FIRST_GPU_ID) : -1;
}

int kfd_ioctl(unsigned number, void *arguments);

// interpose.c. The device whose render node this thread opened last.
extern _Thread_local unsigned last_render_node;

// topology.c. Paths are relative to the topology's root in sysfs.
char *topology_file(const char *path);  // to be freed; null when there is no such file
int topology_entries(const char *path); // a folder's entries are numbered from 0; -1 when there is none

// memory.c. All memory lies in one sparse file, which stands for /dev/kfd and the render nodes.
enum { IN_VRAM = 1, USER_POINTER = 4, WRITABLE = 1u << 31 };

struct buffer {
    atomic_uint references;
    u64 address, size, offset;
    u32 flags;
    int device;
    atomic_uint mapped_devices; // a bit for each
    u8 *bytes;
    struct buffer *origin; // of one that was imported from this process
    bool is_foreign;       // its memory is another process's
    struct metadata {      // libdrm's amdgpu_bo_metadata
        u64 flags, tiling;
        u32 size, words[64];
    } metadata;
};

int new_file(const char *name);
int memory_file(void);
u64 take_file_range(u64 size);
int allocate_memory(void *arguments), free_memory(void *arguments), map_memory(void *arguments),
    unmap_memory(void *arguments), available_memory(void *arguments);
void release_buffer(struct buffer *buffer);
void map_buffer(struct buffer *buffer, u64 offset, u64 size, u64 address, bool writable);

// dma_buf.c
int export_memory(void *arguments), describe_dma_buf(void *arguments), import_memory(void *arguments);
struct buffer *import_buffer(int descriptor); // a new reference, or null

// events.c
int create_event(void *arguments), destroy_event(void *arguments), set_event(void *arguments),
    reset_event(void *arguments), wait_for_events(void *arguments);
void signal_event(u32 id);
void signal_memory_fault(u32 gpu_id, u64 address);

// queue.c
int create_queue(void *arguments), destroy_queue(void *arguments);
