// The files in which the kernel describes its processors. Node 0 is the host, and the GPUs follow.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kfd.h"

#define DOORBELLS_OF_64_BITS (2 << 12)
#define ECC_IS_ON (1 << 26)

enum { HEAP_SYSTEM = 0, HEAP_VISIBLE_VRAM = 1, HEAP_HIDDEN_VRAM = 2, LINK_PCIE = 2 };
enum { LINK_ENABLED = 1, LINK_NO_ATOMICS_32 = 4, LINK_NO_ATOMICS_64 = 8 };

static PRINTF_LIKE(1) char *text(const char *format, ...) {
    char *result;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&result, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : result;
}

// REDWARP_SOFTGPU_CARD lists how the card differs from a plain one.
static bool card_is(const char *trait) { return strstr(getenv("REDWARP_SOFTGPU_CARD") ?: "", trait); }

// ROCm takes for granted that these have VRAM which the host can write, and DMA engines to count.
static bool is_recent_server(const struct target *target) {
    return target->isa == GFX942 || target->isa == GFX950;
}

// With a small BAR the host cannot see VRAM, so code that touches it crashes here too.
static bool has_large_bar(unsigned node) {
    return card_is("large_bar") || is_recent_server(settings.devices[node - 1]);
}

// A card links to the host. The host, and as peers the other cards, link to a card only through a large BAR.
static bool is_linked(unsigned from, unsigned to, bool as_peers) {
    return from != to && as_peers == (from && to) && (!to || has_large_bar(to));
}

// The node at the end of a node's link, or -1 when it has no link of that number.
static int link_end(unsigned node, bool as_peers, unsigned link) {
    for (unsigned to = 0; to <= settings.device_count; to++)
        if (is_linked(node, to, as_peers) && !link--)
            return to;
    return -1;
}

static unsigned link_count(unsigned node, bool as_peers) {
    unsigned count = 0;
    while (link_end(node, as_peers, count) >= 0)
        count++;
    return count;
}

static char *link_properties(unsigned node, bool as_peers, unsigned link) {
    int to = link_end(node, as_peers, link);
    int flags = LINK_ENABLED | (card_is("no_atomics") ? LINK_NO_ATOMICS_32 | LINK_NO_ATOMICS_64 : 0);
    return to < 0 ? NULL
                  : text("type %d\nnode_from %u\nnode_to %d\nweight %d\nflags %d\n", LINK_PCIE, node, to,
                         as_peers ? 40 : 20, flags);
}

static char *host_properties(void) {
    return text("cpu_cores_count %ld\nsimd_count 0\nmem_banks_count 1\ncaches_count 0\nio_links_count %u\n"
                "p2p_links_count 0\ncpu_core_id_base 0\n",
                sysconf(_SC_NPROCESSORS_ONLN), link_count(0, false));
}

static char *gpu_properties(unsigned device) {
    const struct target *target = settings.devices[device];
    unsigned units = units_per_multiprocessor(target);
    return text("cpu_cores_count 0\nsimd_count %lu\nsimd_per_cu %u\nwave_front_size %u\n"
                "array_count %u\nsimd_arrays_per_engine %u\ncu_per_simd_array %lu\nlds_size_in_kb %u\n"
                "max_waves_per_simd %u\nmax_slots_scratch_cu 32\nnum_xcc 1\nsimd_id_base 2147487744\n"
                "mem_banks_count 1\ncaches_count 1\nio_links_count 1\np2p_links_count %u\n"
                "num_cp_queues 8\nnum_sdma_engines %u\nnum_sdma_queues_per_engine 6\nnum_gws 0\n"
                "gfx_target_version %u\nvendor_id 4098\ndevice_id 29772\nlocation_id %u\ndomain 0\n"
                "drm_render_minor %u\nfw_version 2000\ncapability %u\nmax_engine_clk_fcompute 1000\n",
                SIMDS_PER_MULTIPROCESSOR * settings.multiprocessors, SIMDS_PER_MULTIPROCESSOR / units,
                native_wave_size(target), units, units, settings.multiprocessors, target->lds_bytes >> 10,
                target->waves_per_simd, link_count(device + 1, true), is_recent_server(target) ? 2 : 0,
                target->major * 10000 + target->minor * 100 + target->stepping, (3 + device) << 8,
                FIRST_RENDER_MINOR + device,
                DOORBELLS_OF_64_BITS | (target->features & HAS_SRAMECC ? ECC_IS_ON : 0));
}

static char *memory_properties(unsigned node) {
    u64 bytes = node ? settings.memory << 20 : (u64)sysconf(_SC_PHYS_PAGES) * PAGE_BYTES;
    int heap = !node ? HEAP_SYSTEM : has_large_bar(node) ? HEAP_VISIBLE_VRAM : HEAP_HIDDEN_VRAM;
    return text("heap_type %d\nsize_in_bytes %lu\nflags 0\nwidth %d\nmem_clk_max 1250\n", heap, bytes,
                node ? 384 : 64);
}

// The rest of a path that starts with a node's folder, or null.
static const char *within_node(const char *path, unsigned *node) {
    int length = 0;
    sscanf(path, "nodes/%u/%n", node, &length);
    return length && *node <= settings.device_count ? path + length : NULL;
}

char *topology_file(const char *path) {
    unsigned node, link;
    if (!strcmp(path, "generation_id"))
        return text("1\n");
    if (!strcmp(path, "system_properties"))
        return text("platform_oem 0\nplatform_id 0\nplatform_rev 0\n");
    if (!(path = within_node(path, &node)))
        return NULL;
    if (!strcmp(path, "gpu_id"))
        return text("%u\n", node ? FIRST_GPU_ID + node - 1 : 0);
    if (!strcmp(path, "properties"))
        return node ? gpu_properties(node - 1) : host_properties();
    if (!strcmp(path, "mem_banks/0/properties"))
        return memory_properties(node);
    if (node && !strcmp(path, "caches/0/properties")) // ROCm 5.7 insists on a compute unit's data cache.
        return text("processor_id_low 2147487744\nlevel 1\nsize 16\ncache_line_size 64\ntype 9\n");
    if (sscanf(path, "io_links/%u/properties", &link) == 1)
        return link_properties(node, false, link);
    if (sscanf(path, "p2p_links/%u/properties", &link) == 1)
        return link_properties(node, true, link);
    return NULL;
}

int topology_entries(const char *path) {
    unsigned node;
    if (!strcmp(path, "nodes"))
        return 1 + settings.device_count;
    path = within_node(path, &node);
    if (path && node && !strcmp(path, "caches"))
        return 1;
    if (path && !strcmp(path, "p2p_links"))
        return link_count(node, true);
    return path && !strcmp(path, "io_links") ? (int)link_count(node, false) : -1;
}
