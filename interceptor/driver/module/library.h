// Device code. A library and its kernels belong to the process; a module and its functions are the same
// inside one context. Each step is put off until it is needed: indexing a library, giving a module its
// variables, translating a kernel.
#pragma once

#include "../device/abi.h"
#include "../core/buffer.h"
#include "../device/context.h"
#include "../backend/daemon.h"
#include "../core/report.h"

// A kernel, translated for one device in one variant.
struct code {
    hipModule_t module;
    hipFunction_t function;  // Set last, when the code is ready.
    bool busy;               // A thread is fetching it.
    CUresult refusal;
    uint32_t needs, trailer_offset, static_shared, lds_bytes, local_bytes, registers;
    uint32_t max_threads, required_block[3], ptx_target;
};

static inline bool may_check_atomics(const struct code *code, const struct device *device) {
    return code->needs & NEEDS_CHECKED_ATOMICS_VARIANT && !device->has_host_atomics;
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

enum { VARIABLE_CONSTANT = 1, VARIABLE_MANAGED = 2, VARIABLE_TEXTURE = 4, VARIABLE_SURFACE = 8 };

struct variable {
    char *name;
    uint32_t flags, alignment;
    uint64_t size;
    const void *initial;  // In the library's `index`.
    uint32_t initial_size, relocation_count;
    struct relocation {
        uint64_t offset;
        uint32_t target;
        int64_t addend;
    } *relocations;
};

// Where variables are: a block of memory, and the address of each variable in it.
struct placement {
    CUdeviceptr block;
    CUdeviceptr *addresses;
};

struct library {
    struct object object;
    const void *preserved_image;  // Not read yet, and promised to stay.
    struct buffer images;
    bool is_private;     // It exists for one module, and goes with it.
    bool is_registered;  // By the CUDA runtime, and not loaded by the program itself.
    bool busy, unloading;
    CUresult failure;
    char *complaint;

    bool indexed;
    struct buffer index;
    uint8_t id[32];
    struct kernel *kernels;
    struct variable *variables;
    uint32_t kernel_count, variable_count;

    struct placement managed;
    bool managed_relocated;
    LIST_HEAD(, module) modules;
};

struct function {
    struct object object;
    struct kernel *kernel;
    struct module *module;
    struct settings settings;
    struct relaunch *relaunch;
    struct stepwise_launch *stepwise;
};

struct module {
    struct object object;
    struct library *library;
    struct context *context;
    LIST_ENTRY(module) in_library, in_context;
    struct function *functions;  // One for each kernel. Set last, when the module is ready.
    struct placement variables;  // The block starts with the variable table.
    LIST_HEAD(, reference) references;
};

// library.c
CUresult library_new(struct library **library);
// Indexes the images that `library` was given, and unloads it if they are unusable.
CUresult library_check(struct library *library, CUresult gathered, struct buffer *complaint);
CUresult library_pin(struct library *library);
void library_unload(struct library *library);

// library_index.c
// Completes the request in `images` with its flags.
void library_end_images(struct library *library, uint32_t flags);
CUresult library_index(struct library *library);
enum reply_status library_send(const struct library *library, struct buffer *reply);
void library_free_index(struct library *library);
CUresult library_find_kernel(struct library *library, const char *name, struct kernel **kernel);

// module.c
CUresult module_in_context(struct library *library, struct context *context, struct module **module);
CUresult module_find_prepared(CUmodule handle, struct module **module);
CUresult module_load_lazily(CUmodule *handle, const void *wrapper);
void module_unload(struct module *module);
void module_free(struct module *module);
// Takes a CUfunction or a CUkernel. The latter is resolved in `context`, or if that is null the current one.
CUresult function_find(const void *handle, struct context *context, struct function **function);
CUresult function_in_module(struct module *module, struct kernel *kernel, struct function **function);

// variables.c
CUresult library_place_managed(struct library *library);
CUresult module_place_variables(struct module *module);
// Takes the variables out of the table of memory, and gives the block to free.
CUdeviceptr placement_withdraw(struct placement *placement, const struct library *library, bool managed);
CUresult library_find_variable(struct library *library, const char *name, uint32_t *index);

// reference.c
void references_release(struct module *module);

// kernel.c
CUresult kernel_find(CUkernel handle, struct kernel **kernel);
CUresult kernel_on_device(struct kernel *kernel, const struct device *device,
                          struct kernel_on_device **result);
CUresult kernel_code(struct kernel *kernel, struct device *device, unsigned variant,
                     const struct code **code);
void kernel_free(struct kernel *kernel);

// function_attributes.c
unsigned function_max_dynamic_shared(const struct function *function, const struct code *code);

// occupancy.c
CUresult function_occupancy(struct function *function, unsigned threads, size_t dynamic_shared, int *blocks);

// How many work-items the GPU starts for each thread of a block.
static inline unsigned lanes_per_thread(const struct code *code) {
    return code->needs & NEEDS_ONE_WARP_PER_WAVE ? 2 : 1;
}

static inline bool exceeds_lds(const struct code *code, const struct device *device, size_t dynamic_shared) {
    return code->lds_bytes + dynamic_shared > (size_t)device->lds_bytes;
}

static inline uint64_t kernel_number_launch(struct kernel *kernel, struct services *services) {
    uint64_t number = ++services->launch_count;
    services->launched[number % REMEMBERED_LAUNCHES] = kernel->object.handle;
    return number;
}

// Gives the launch its number, and reports it.
static inline uint64_t kernel_count_launch(struct kernel *kernel, struct services *services) {
    uint64_t number = kernel_number_launch(kernel, services);
    if (!kernel->launches.unwanted)
        report_launch(&kernel->launches, kernel->name);
    return number;
}
