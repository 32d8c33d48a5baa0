// What a device says about itself.
#include <stdio.h>

#include "hip.h"

#define NAME_BYTES 256

// Where HIP 6's hipDeviceProp_t keeps what is not a number.
enum { PROPERTIES_BYTES = 1472, UUID_OFFSET = 256, ARCHITECTURE_OFFSET = 1160 };

struct fact {
    int attribute;
    u16 offset, size; // in hipDeviceProp_t; no size where it has no place
    u64 value;
};

// Copies fact `index` about a device. False after the last.
static bool get_fact(const struct device *device, size_t index, struct fact *fact) {
    const struct target *target = device->target;
    const struct fact facts[] = {
        {84, 288, 8, settings.memory << 20},
        {74, 296, 8, target->lds_bytes},        // shared memory for a block
        {75, 696, 8, target->lds_bytes},        // the same, on request
        {76, 640, 8, target->lds_bytes},        // shared memory for a multiprocessor
        {10002, 1416, 8, target->lds_bytes},    // AMD's name for the same
        {71, 304, 4, 65536},                    // registers for a block
        {72, 648, 4, 65536},                    // registers for a multiprocessor
        {87, 308, 4, native_wave_size(target)}, // warp size
        {58, 312, 8, INT32_MAX},                // pitch
        {56, 320, 4, 1024},                     // threads in a block
        {26, 324, 4, 1024},                     // block x, y and z
        {27, 328, 4, 1024},
        {28, 332, 4, 1024},
        {29, 336, 4, INT32_MAX}, // grid x, y and z
        {30, 340, 4, 65536},
        {31, 344, 4, 65536},
        {57, 624, 4, is_gcn(target) ? 256 * target->waves_per_simd : 2048}, // threads on a multiprocessor
        {63, 388, 4, settings.multiprocessors},
        {23, 360, 4, target->major},
        {61, 364, 4, target->minor},
        {5, 348, 4, 1000000},                          // clock in kHz: SHADER_CYCLES counts nanoseconds
        {10017, 0, 0, 1000 * target->clock_megahertz}, // the steady clock, in kHz
        {60, 608, 4, 1250000},                         // memory clock in kHz
        {59, 612, 4, 384},                             // memory bus width
        {19, 616, 4, 256 << 10},                       // L2 bytes, which benchmarks fill to flush it
        {83, 352, 8, INT32_MAX},                       // constant memory
        {81, 368, 8, 256},                             // texture alignment
        {82, 376, 8, 256},                             // texture pitch alignment
        {67, 584, 4, 3 + device->number},              // PCI bus, device and domain
        {68, 588, 4, 0},
        {69, 592, 4, 0},
        {6, 404, 4, 0},                                  // compute mode
        {0, 580, 4, !!(target->features & HAS_SRAMECC)}, // ECC
        {16, 396, 4, !!(target->features & INTEGRATED)},
        {18, 392, 4, false},          // kernels have a time limit
        {10, 688, 4, false},          // cooperative launch, which only HIP's own grid barrier needs
        {24, 652, 4, settings.xnack}, // managed memory migrates
        {15, 664, 4, true},           // atomics reach the host
        {3, 400, 4, true},            // maps host memory
        {8, 576, 4, true},            // concurrent kernels
        {78, 628, 4, true},           // stream priorities
        {85, 604, 4, true},           // unified addressing
        {89, 0, 0, true},             // virtual memory management
        {90, 728, 4, true},           // registers host memory
    };
    if (index < COUNT(facts))
        *fact = facts[index];
    return index < COUNT(facts);
}

static void write_name(const struct device *device, char *name, size_t capacity) {
    snprintf(name, capacity, "redwarp software GPU (%s)", device->target->name);
}

HIP_FUNCTION(hipDeviceGetAttribute, (int *value, int attribute, int number), (value, attribute, number)) {
    REQUIRE(value, hipErrorInvalidValue);
    REQUIRE(device_numbered(number), hipErrorInvalidDevice);
    struct fact fact;
    for (size_t i = 0; get_fact(device_numbered(number), i, &fact); i++) {
        if (fact.attribute == attribute) {
            *value = MIN(fact.value, INT32_MAX);
            return hipSuccess;
        }
    }
    return hipErrorInvalidValue;
}

HIP_FUNCTION(hipGetDevicePropertiesR0600, (char *properties, int number), (properties, number)) {
    const struct device *device = device_numbered(number);
    REQUIRE(properties, hipErrorInvalidValue);
    REQUIRE(device, hipErrorInvalidDevice);
    memset(properties, 0, PROPERTIES_BYTES);
    write_name(device, properties, NAME_BYTES);
    memcpy(properties + UUID_OFFSET, "redwarp-softgpu", 15);
    properties[UUID_OFFSET + 15] = '0' + number;
    write_target_id(device->target, settings.xnack, properties + ARCHITECTURE_OFFSET, NAME_BYTES);
    struct fact fact;
    for (size_t i = 0; get_fact(device, i, &fact); i++)
        memcpy(properties + fact.offset, &fact.value, fact.size);
    return hipSuccess;
}

// The plain name keeps the layout of HIP 5.
HIP_FUNCTION(hipGetDeviceProperties, (char *properties, int number), (properties, number)) {
    enum { OLD_PROPERTIES_BYTES = 792, OLD_ARCHITECTURE_OFFSET = 396 };
    static const u16 offsets_by_attribute[] = {
        [84] = 256, [74] = 264, [71] = 272, [87] = 276, [56] = 280, [26] = 284, [27] = 288, [28] = 292,
        [29] = 296, [30] = 300, [31] = 304, [5] = 308,  [60] = 312, [59] = 316, [83] = 320, [23] = 328,
        [61] = 332, [63] = 336, [19] = 340, [57] = 344, [8] = 360,  [69] = 364, [67] = 368, [68] = 372,
        [76] = 376, [3] = 388,  [16] = 652, [58] = 712, [81] = 720, [82] = 728,
    };
    const struct device *device = device_numbered(number);
    REQUIRE(properties, hipErrorInvalidValue);
    REQUIRE(device, hipErrorInvalidDevice);
    memset(properties, 0, OLD_PROPERTIES_BYTES);
    write_name(device, properties, NAME_BYTES);
    write_target_id(device->target, settings.xnack, properties + OLD_ARCHITECTURE_OFFSET, NAME_BYTES);
    struct fact fact;
    for (size_t i = 0; get_fact(device, i, &fact); i++)
        if ((size_t)fact.attribute < COUNT(offsets_by_attribute) && offsets_by_attribute[fact.attribute])
            memcpy(properties + offsets_by_attribute[fact.attribute], &fact.value, fact.size);
    return hipSuccess;
}

HIP_FUNCTION(hipDeviceGetName, (char *name, int capacity, int number), (name, capacity, number)) {
    REQUIRE(device_numbered(number), hipErrorInvalidDevice);
    REQUIRE(name && capacity > 0, hipErrorInvalidValue);
    write_name(device_numbered(number), name, capacity);
    return hipSuccess;
}

HIP_FUNCTION(hipDeviceTotalMem, (size_t *bytes, int number), (bytes, number)) {
    REQUIRE(device_numbered(number), hipErrorInvalidDevice);
    REQUIRE(bytes, hipErrorInvalidValue);
    *bytes = settings.memory << 20;
    return hipSuccess;
}
