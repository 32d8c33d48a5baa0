// Kernels, and their code: it comes from the daemon, and is loaded into HIP.
#pragma once

#include "../context/context.h"
#include "../core/report.h"
#include "library.h"

// A kernel, translated for one device in one variant.
struct code {
    hipModule_t module;
    hipFunction_t function;  // Set last, when the code is ready.
    bool busy;               // A thread is fetching it.
    CUresult refusal;
#define DECLARE(name) uint32_t name;
    LAUNCH_INFO(DECLARE)
#undef DECLARE
};

// How many work-items the GPU starts for each thread of a block.
static inline unsigned lanes_per_thread(const struct code *code) {
    return code->needs & NEEDS_ONE_WARP_PER_WAVE ? 2 : 1;
}

static inline bool exceeds_lds(const struct code *code, const struct device *device, size_t dynamic_shared) {
    return code->lds_bytes + dynamic_shared > (size_t)device->lds_bytes;
}

// What cuFuncSetAttribute and cuKernelSetAttribute set. A function's value beats its kernel's.
enum setting { SETTING_MAX_DYNAMIC_SHARED, SETTING_CARVEOUT, SETTING_COUNT };
struct settings {
    bool is_set[SETTING_COUNT];
    int values[SETTING_COUNT];
};

struct kernel_on_device {
    struct variant {
        unsigned flags;
        struct code code;
        struct variant *next;
    } plain;  // The others follow it.
    struct settings settings;
    bool has_promised_occupancy;
    struct shapes *shapes;  // The blocks that it has been launched with: kernel.c.
};

struct kernel {
    struct object object;
    struct library *library;
    char *name;
    struct parameter {
        uint32_t offset, size;
    } *parameters;
    uint32_t parameter_count, parameter_bytes;
    struct kernel_on_device *on_device;  // By ordinal.
    struct launch_counter launches;
};

CUresult kernel_find(CUkernel handle, struct kernel **kernel);
// A kernel gets its handle when that is first asked for.
CUresult kernel_handle(struct kernel *kernel, CUkernel *handle);
CUresult kernel_on_device(struct kernel *kernel, const struct device *device,
                          struct kernel_on_device **result);
CUresult kernel_code(struct kernel *kernel, struct device *device, unsigned variant,
                     const struct code **code);
void kernel_free(struct kernel *kernel);

struct chosen_code {
    const struct code *code;
    // Launches of this shape may count it down by their blocks, and keep the code until it turns negative.
    // Null when the choice holds only for this grid.
    int64_t *blocks_left;
};

// The best code for a launch that is about to happen. A kernel that has run long enough with one shape of
// block gets code for that shape.
CUresult kernel_code_for_launch(struct kernel *kernel, struct device *device, unsigned variant,
                                const unsigned grid[3], const unsigned block[3], struct chosen_code *chosen);

static inline uint64_t kernel_number_launch(struct kernel *kernel, struct device_runtime *runtime) {
    uint64_t number = ++runtime->launch_count;
    runtime->launched[number % REMEMBERED_LAUNCHES] = kernel->object.handle;
    return number;
}

// Gives the launch its number, and reports it.
static inline uint64_t kernel_count_launch(struct kernel *kernel, struct device_runtime *runtime) {
    uint64_t number = kernel_number_launch(kernel, runtime);
    if (!kernel->launches.unwanted)
        report_launch(&kernel->launches, kernel->name);
    return number;
}
