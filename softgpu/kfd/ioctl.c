// The table of ioctls, and those that only describe the device.
#include <errno.h>

#include "kfd.h"
#include "wave/wave.h"

static int get_version(void *arguments) {
    // The first with event ages and virtual memory management that every ROCm 6 knows.
    memcpy(arguments, (u32[]){1, 15}, 2 * sizeof(u32));
    return 0;
}

static int get_clocks(void *arguments) {
    u64 now = nanoseconds_now();
    memcpy(arguments, (u64[]){now / NANOSECONDS_PER_TICK, now, now, 1000000000}, 4 * sizeof(u64));
    return 0;
}

static int get_apertures(void *arguments) {
    struct range {
        u64 first, last;
    };
    struct apertures {
        struct range lds, scratch, addresses;
        u32 gpu_id, unused;
    };
    struct {
        struct apertures *list;
        u32 count;
    } *request = arguments;
    u64 lds = (u64)LDS_APERTURE << 32, scratch = (u64)SCRATCH_APERTURE << 32;
    for (u32 i = 0; i < MIN(request->count, settings.device_count); i++)
        request->list[i] = (struct apertures){{lds, lds + UINT32_MAX},
                                              {scratch, scratch + UINT32_MAX},
                                              {0x10000, (1ull << 47) - 1},
                                              FIRST_GPU_ID + i};
    request->count = request->count ? MIN(request->count, settings.device_count) : settings.device_count;
    return 0;
}

// A negative mode is a question. Every device must have the mode, though pages never migrate here.
static int set_xnack_mode(void *arguments) {
    static i32 current;
    i32 *mode = arguments;
    for (unsigned i = 0; *mode > 0 && i < settings.device_count; i++)
        if (!(settings.devices[i]->features & HAS_XNACK))
            return EPERM;
    *mode = current = *mode < 0 ? current : *mode;
    return 0;
}

static int nothing_to_do(void *) { return 0; }

static int (*const handlers[])(void *arguments) = {
    [0x01] = get_version,      [0x02] = create_queue,  [0x03] = destroy_queue,
    [0x04] = nothing_to_do, // cache policy
    [0x05] = get_clocks,
    [0x07] = nothing_to_do, // a queue's priority
    [0x08] = create_event,     [0x09] = destroy_event, [0x0a] = set_event,      [0x0b] = reset_event,
    [0x0c] = wait_for_events,
    [0x11] = nothing_to_do, // backing for scratch, which the interpreter keeps itself
    [0x12] = nothing_to_do, // how images are tiled
    [0x13] = nothing_to_do, // trap handler: the queue reports traps
    [0x14] = get_apertures,
    [0x15] = nothing_to_do, // acquire the address space
    [0x16] = allocate_memory,  [0x17] = free_memory,   [0x18] = map_memory,     [0x19] = unmap_memory,
    [0x1a] = nothing_to_do, // which compute units a queue may use
    [0x1c] = describe_dma_buf, [0x1d] = import_memory, [0x21] = set_xnack_mode, [0x23] = available_memory,
    [0x24] = export_memory,
    [0x25] = nothing_to_do, // tell debuggers that the runtime is up
};

int kfd_ioctl(unsigned number, void *arguments) {
    return number < COUNT(handlers) && handlers[number] ? handlers[number](arguments) : ENOTTY;
}
