// What the helper program tells NVML of each GPU.
#pragma once

#include "../common/common.h"

enum { MAX_CARDS = 32, SURVEY_DESCRIPTOR = 3 };

struct card {
    char name[96];
    CUuuid uuid;
    size_t total_bytes, free_bytes;
    int capability_major, capability_minor, clock_khz, memory_clock_khz, bus_width;
    int pci_domain, pci_bus, pci_device;
    int integrated;
};

struct survey {
    unsigned count;
    struct card cards[MAX_CARDS];
};
