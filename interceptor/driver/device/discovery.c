#include "discovery.h"

#include <stdio.h>

#include "../../../recompile/device/abi.h"
#include "../../common/environment.h"
#include "../core/report.h"
#include "device_memory.h"

static int hip_attribute(const struct device *device, enum hip_attribute attribute, int fallback) {
    int value = 0;
    return HIP(DeviceGetAttribute, &value, attribute, device->hip_ordinal) || value <= 0 ? fallback : value;
}

// The same from run to run, and different from its first bytes on for each card of a machine.
static CUuuid make_uuid(const struct device *device) {
    CUuuid uuid = {{device->pci_bus, device->pci_device, device->pci_domain, device->pci_domain >> 8}};
    memcpy(uuid.bytes + 4, device->target, sizeof uuid.bytes - 4);
    return uuid;
}

static CUresult describe(struct device *device, int hip_ordinal) {
    *device = (struct device){.hip_ordinal = hip_ordinal};
    TRY(HIP(DeviceGetName, device->name, sizeof device->name - 1, hip_ordinal));
    TRY(HIP(DeviceTotalMem, &device->memory_bytes, hip_ordinal));
    TRY(hip_target(hip_ordinal, device->target, sizeof device->target));
    // Programs divide by the first four, so these are never zero.
    device->multiprocessors = hip_attribute(device, HIP_MULTIPROCESSORS, 1);
    device->clock_khz = hip_attribute(device, HIP_CLOCK_KHZ, 1000000);
    device->memory_clock_khz = hip_attribute(device, HIP_MEMORY_CLOCK_KHZ, 1000000);
    device->bus_width = hip_attribute(device, HIP_BUS_WIDTH, 64);
    device->lds_bytes = hip_attribute(device, HIP_LDS_BYTES, 65536);
    device->l2_bytes = hip_attribute(device, HIP_L2_BYTES, 0);
    device->integrated = hip_attribute(device, HIP_INTEGRATED, 0);
    device->pci_domain = hip_attribute(device, HIP_PCI_DOMAIN, 0);
    device->pci_bus = hip_attribute(device, HIP_PCI_BUS, 0);
    device->pci_device = hip_attribute(device, HIP_PCI_DEVICE, 0);
    device->has_virtual_memory = hip.MemAddressReserve && hip_attribute(device, HIP_VIRTUAL_MEMORY, 0);
    device->migrates_memory = hip.MallocManaged && hip.MemPrefetchAsync && hip.MemAdvise &&
                              hip_attribute(device, HIP_MANAGED_MEMORY, 0);
    if (HIP(DeviceGetAttribute, &device->has_host_atomics, HIP_HOST_ATOMICS, hip_ordinal))
        device->has_host_atomics = true;  // HIP 5 does not say.
    uint64_t steady_khz = hip_attribute(device, HIP_STEADY_CLOCK_KHZ, 100000);
    device->steady_tick = ((UINT64_C(1000000) << STEADY_TICK_FRACTION_BITS) + steady_khz / 2) / steady_khz;
    device_size_up(device);
    device->uuid = make_uuid(device);
    return CUDA_SUCCESS;
}

static int compare_by_strength(const void *left, const void *right) {
    const struct device *a = left, *b = right;
    if (a->integrated != b->integrated)
        return a->integrated - b->integrated;
    if (a->multiprocessors != b->multiprocessors)
        return b->multiprocessors - a->multiprocessors;
    return a->hip_ordinal - b->hip_ordinal;
}

static int compare_by_bus(const void *left, const void *right) {
    const struct device *a = left, *b = right;
    if (a->pci_domain != b->pci_domain)
        return a->pci_domain - b->pci_domain;
    return a->pci_bus != b->pci_bus ? a->pci_bus - b->pci_bus : a->pci_device - b->pci_device;
}

static bool uuid_starts_with(const CUuuid *uuid, const char *prefix) {
    char text[48] = "GPU-", *end = text + strlen(text);
    for (int i = 0; i < 16; i++)
        end += sprintf(end, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", uuid->bytes[i]);
    return !strncasecmp(text, prefix, strlen(prefix));
}

// The card that an entry of CUDA_VISIBLE_DEVICES names by number or by the start of its UUID, or -1.
static int card_named(const char *entry, const struct device *cards, int count) {
    char *end;
    long number = strtol(entry, &end, 10);
    if (end != entry)
        return number >= 0 && number < count ? number : -1;
    int found = -1, matches = 0;
    for (int i = 0; i < count && !strncmp(entry, "GPU-", 4); i++) {
        if (uuid_starts_with(&cards[i].uuid, entry)) {
            found = i;
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

static CUresult choose_visible(const struct device *cards, int count) {
    const char *setting = environment_get(ENV_CUDA_VISIBLE_DEVICES);
    if (!setting) {
        memcpy(devices, cards, count * sizeof *cards);
        device_count = count;
        return CUDA_SUCCESS;
    }
    SCOPED char *entries = strdup(setting);
    bool taken[MAX_DEVICES] = {false};
    for (char *rest = entries; rest;) {
        int card = card_named(strsep(&rest, ","), cards, count);
        if (card < 0)
            break;  // CUDA ends the list at its first invalid entry.
        REQUIRE_OR(!taken[card], CUDA_ERROR_INVALID_DEVICE);
        taken[card] = true;
        devices[device_count++] = cards[card];
    }
    return CUDA_SUCCESS;
}

CUresult devices_discover(void) {
    int count;
    TRY(HIP(GetDeviceCount, &count));
    count = MIN(count, MAX_DEVICES);
    struct device cards[MAX_DEVICES];
    for (int i = 0; i < count; i++)
        TRY(describe(&cards[i], i));
    bool by_bus = environment_is(ENV_CUDA_DEVICE_ORDER, "PCI_BUS_ID");
    qsort(cards, count, sizeof *cards, by_bus ? compare_by_bus : compare_by_strength);
    TRY(choose_visible(cards, count));
    for (int i = 0; i < device_count; i++) {
        devices[i].ordinal = i;
        report_device(devices[i].target);
    }
    return device_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

struct device *device_on_bus(int domain, int bus, int slot) {
    const struct device wanted = {.pci_domain = domain, .pci_bus = bus, .pci_device = slot};
    for (int i = 0; i < device_count; i++)
        if (compare_by_bus(&devices[i], &wanted) == 0)
            return &devices[i];
    return NULL;
}
