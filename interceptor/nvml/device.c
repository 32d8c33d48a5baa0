// Finding a GPU, and what never changes about it.
#include <stdio.h>

#include "survey.h"
#include "system.h"

enum { NVML_CLOCK_GRAPHICS, NVML_CLOCK_SM, NVML_CLOCK_MEM, NVML_CLOCK_VIDEO };
enum { NVML_DEVICE_ARCH_AMPERE = 7, NVML_COMPUTEMODE_DEFAULT = 0, UUID_TEXT_BYTES = 41 };

// The structure of the first two versions ends before bus_id.
struct pci_info {
    char short_bus_id[16];
    unsigned domain, bus, device, device_and_vendor, subsystem_and_vendor;
    char bus_id[32];
};

static void spell_uuid(const struct card *card, char text[UUID_TEXT_BYTES]) {
    text = stpcpy(text, "GPU-");
    for (int i = 0; i < 16; i++)
        text += sprintf(text, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", card->uuid.bytes[i]);
}

EXPORT nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    TRY(check_initialized());
    REQUIRE_ARGUMENT(count);
    *count = machine.count;
    return NVML_SUCCESS;
}
ALIAS(nvmlDeviceGetCount, nvmlDeviceGetCount_v2);

EXPORT nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, struct card **card) {
    TRY(check_initialized());
    REQUIRE_ARGUMENT(card && index < machine.count);
    *card = &machine.cards[index];
    return NVML_SUCCESS;
}
ALIAS(nvmlDeviceGetHandleByIndex, nvmlDeviceGetHandleByIndex_v2);

EXPORT nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, struct card **card) {
    TRY(check_initialized());
    REQUIRE_ARGUMENT(uuid && card);
    for (unsigned i = 0; i < machine.count; i++) {
        char text[UUID_TEXT_BYTES];
        spell_uuid(&machine.cards[i], text);
        if (!strcasecmp(text, uuid))
            return nvmlDeviceGetHandleByIndex_v2(i, card);
    }
    return NVML_ERROR_NOT_FOUND;
}

EXPORT nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, struct card **card) {
    TRY(check_initialized());
    int domain, bus, device;
    REQUIRE_ARGUMENT(bus_id && card && sscanf(bus_id, "%x:%x:%x", &domain, &bus, &device) == 3);
    for (unsigned i = 0; i < machine.count; i++) {
        const struct card *candidate = &machine.cards[i];
        if (candidate->pci_domain == domain && candidate->pci_bus == bus && candidate->pci_device == device)
            return nvmlDeviceGetHandleByIndex_v2(i, card);
    }
    return NVML_ERROR_NOT_FOUND;
}
ALIAS(nvmlDeviceGetHandleByPciBusId, nvmlDeviceGetHandleByPciBusId_v2);

EXPORT nvmlReturn_t nvmlDeviceGetIndex(const struct card *card, unsigned *index) {
    TRY(check_query(card, index));
    *index = card - machine.cards;
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetName(const struct card *card, char *name, unsigned size) {
    TRY(check_query(card, name));
    return give_text(name, size, card->name);
}

EXPORT nvmlReturn_t nvmlDeviceGetUUID(const struct card *card, char *uuid, unsigned size) {
    TRY(check_query(card, uuid));
    char text[UUID_TEXT_BYTES];
    spell_uuid(card, text);
    return give_text(uuid, size, text);
}

// Zero where there is no PCI device to ask.
static unsigned pci_identity(const struct card *card, const char *product_file, const char *vendor_file) {
    unsigned long long product, vendor;
    bool known = read_sysfs(card, product_file, &product) && read_sysfs(card, vendor_file, &vendor);
    return known ? product << 16 | vendor : 0;
}

EXPORT nvmlReturn_t nvmlDeviceGetPciInfo_v2(const struct card *card, struct pci_info *pci) {
    TRY(check_query(card, pci));
    pci->domain = card->pci_domain;
    pci->bus = card->pci_bus;
    pci->device = card->pci_device;
    pci->device_and_vendor = pci_identity(card, "device", "vendor");
    pci->subsystem_and_vendor = pci_identity(card, "subsystem_device", "subsystem_vendor");
    snprintf(pci->short_bus_id, sizeof pci->short_bus_id, "%04X:%02X:%02X.0", pci->domain, pci->bus,
             pci->device);
    return NVML_SUCCESS;
}
ALIAS(nvmlDeviceGetPciInfo, nvmlDeviceGetPciInfo_v2);

EXPORT nvmlReturn_t nvmlDeviceGetPciInfo_v3(const struct card *card, struct pci_info *pci) {
    TRY(nvmlDeviceGetPciInfo_v2(card, pci));
    snprintf(pci->bus_id, sizeof pci->bus_id, "%08X:%02X:%02X.0", pci->domain, pci->bus, pci->device);
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetCudaComputeCapability(const struct card *card, int *major, int *minor) {
    TRY(check_query(card, major));
    REQUIRE_ARGUMENT(minor);
    *major = card->capability_major;
    *minor = card->capability_minor;
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetArchitecture(const struct card *card, unsigned *architecture) {
    TRY(check_query(card, architecture));
    *architecture = NVML_DEVICE_ARCH_AMPERE;  // That of compute capability 8.6.
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetComputeMode(const struct card *card, int *mode) {
    TRY(check_query(card, mode));
    *mode = NVML_COMPUTEMODE_DEFAULT;
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceIsMigDeviceHandle(const struct card *card, unsigned *is_partition) {
    TRY(check_query(card, is_partition));
    *is_partition = false;
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetMemoryBusWidth(const struct card *card, unsigned *bits) {
    TRY(check_query(card, bits));
    *bits = card->bus_width;
    return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetMaxClockInfo(const struct card *card, unsigned clock, unsigned *megahertz) {
    TRY(check_query(card, megahertz));
    REQUIRE_ARGUMENT(clock <= NVML_CLOCK_VIDEO);
    if (clock == NVML_CLOCK_VIDEO)
        return NOT_SUPPORTED();
    *megahertz = (clock == NVML_CLOCK_MEM ? card->memory_clock_khz : card->clock_khz) / 1000;
    return NVML_SUCCESS;
}
