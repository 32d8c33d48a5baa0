#include "kernel.h"

#include <errno.h>
#include <stdio.h>

#include "../../common/environment.h"
#include "../core/lock.h"
#include "../core/log.h"

enum { ORIGIN_COMPILED = 1, ORIGIN_LIFTED = 2, RELOADS = 5 };
// A card takes about as long for this many threads as a small kernel takes to compile.
enum { HOT_THREADS = 1 << 30, MOST_SHAPES = 4 };

struct shapes {
    struct shape {
        unsigned variant, block[3];  // A block of zeros marks a free place.
        int64_t blocks_left;
        bool is_hot;
        struct code code;
    } list[MOST_SHAPES];
};

CUresult kernel_find(CUkernel handle, struct kernel **kernel) {
    *kernel = handle_find(handle, KIND_KERNEL);
    REQUIRE_OR(*kernel, CUDA_ERROR_INVALID_HANDLE);
    return library_pin((*kernel)->library);
}

CUresult kernel_handle(struct kernel *kernel, CUkernel *handle) {
    if (!kernel->object.handle)
        TRY(handle_open(&kernel->object, KIND_KERNEL));
    *handle = kernel->object.handle;
    return CUDA_SUCCESS;
}

CUresult kernel_on_device(struct kernel *kernel, const struct device *device,
                          struct kernel_on_device **result) {
    if (!kernel->on_device)
        kernel->on_device = calloc(device_count, sizeof *kernel->on_device);
    REQUIRE_MEMORY(kernel->on_device);
    *result = &kernel->on_device[device->ordinal];
    return CUDA_SUCCESS;
}

static void unload_code(const struct code *code, struct device *device) {
    if (code->module && device_select(device) == CUDA_SUCCESS)
        HIP(ModuleUnload, code->module);
}

void kernel_free(struct kernel *kernel) {
    handle_close(&kernel->object);
    for (int device = 0; kernel->on_device && device < device_count; device++) {
        struct kernel_on_device *placed = &kernel->on_device[device];
        unload_code(&placed->plain.code, &devices[device]);
        for (struct variant *variant; (variant = placed->plain.next); free(variant)) {
            placed->plain.next = variant->next;
            unload_code(&variant->code, &devices[device]);
        }
        for (int shape = 0; placed->shapes && shape < MOST_SHAPES; shape++)
            unload_code(&placed->shapes->list[shape].code, &devices[device]);
        free(placed->shapes);
    }
    launch_counter_close(&kernel->launches);
    free(kernel->on_device);
    free(kernel->parameters);
    free(kernel->name);
}

static bool optimises(void) {
    return !environment_is(ENV_OPTIMISE, "0");
}

static enum reply_status ask_for_code(const struct kernel *kernel, const struct device *device,
                                      unsigned variant, const unsigned *block, struct buffer *reply) {
    SCOPED_BUFFER(request);
    buffer_add(&request, kernel->library->id, sizeof kernel->library->id);
    buffer_add_text(&request, kernel->name);
    buffer_add_text(&request, device->target);
    buffer_add_u32(&request, variant | (optimises() ? 0 : VARIANT_UNOPTIMISED));
    buffer_add_text(&request, program_invocation_short_name);
    char options[48] = "";
    if (block)
        snprintf(options, sizeof options, "block=%ux%ux%u", block[0], block[1], block[2]);
    buffer_add_text(&request, options);
    enum reply_status status = daemon_ask(REQUEST_GET_KERNEL, &request, reply);
    for (int reload = 0; status == REPLY_UNKNOWN_MODULE && reload < RELOADS; reload++) {
        status = library_send(kernel->library, reply);
        if (status == REPLY_DONE)
            status = daemon_ask(REQUEST_GET_KERNEL, &request, reply);
    }
    return status;
}

static CUresult load_code(const struct kernel *kernel, struct code *code, struct reader reply) {
    uint32_t origin = read_u32(&reply), size;
#define READ(name) code->name = read_u32(&reply);
    LAUNCH_INFO(READ)
    const void *bytes = read_bytes(&reply, &size);
    if (reply.failed || code->trailer_offset < kernel->parameter_bytes ||
        code->trailer_offset > align_up(MAX_PARAMETER_BYTES, 8)) {
        say_once("the daemon's answer for kernel %s is malformed", kernel->name);
        return CUDA_ERROR_UNKNOWN;
    }
    SCOPED void *aligned = duplicate(bytes, size);
    REQUIRE_MEMORY(aligned);
    CUresult result = code->module ? CUDA_SUCCESS : HIP(ModuleLoadData, &code->module, aligned);
    if (!result)
        result = HIP(ModuleGetFunction, &code->function, code->module, kernel->name);
    if (result)
        say_once("HIP could not load kernel %s (error %d)", kernel->name, result);
    else
        report_kernel(kernel->name, origin & ORIGIN_COMPILED, origin & ORIGIN_LIFTED);
    return result;
}

static CUresult fetch_code(const struct kernel *kernel, struct device *device, unsigned variant,
                           const unsigned *block, struct code *code) {
    SCOPED_BUFFER(reply);
    report_asking(kernel->name);
    enum reply_status status = UNLOCKED(ask_for_code(kernel, device, variant, block, &reply));
    if (status == REPLY_DONE) {
        TRY(device_select(device));
        return load_code(kernel, code, (struct reader){reply.data, reply.size, false});
    }
    REQUIRE_MEMORY(!reply.failed);
    if (!block) {  // Otherwise the general code serves.
        say_once("%s", reply.data);
        report_refused(kernel->name, reply.data);
    }
    // A refusal would be the same for each launch, but a failure of the daemon may pass.
    CUresult error = error_of_reply(status);
    if (block || error != CUDA_ERROR_UNKNOWN)
        code->refusal = error;
    return error;
}

static CUresult provide_code(const struct kernel *kernel, struct device *device, unsigned variant,
                             const unsigned *block, struct code *code) {
    while (code->busy)
        driver_wait();
    if (code->function || code->refusal)
        return code->refusal;
    code->busy = true;
    CUresult outcome = fetch_code(kernel, device, variant, block, code);
    code->busy = false;
    driver_wake_all();
    return outcome;
}

CUresult kernel_code(struct kernel *kernel, struct device *device, unsigned variant,
                     const struct code **result) {
    struct kernel_on_device *placed;
    TRY(kernel_on_device(kernel, device, &placed));
    struct variant *found = &placed->plain;
    for (; found->flags != variant; found = found->next) {
        if (!found->next)
            found->next = duplicate(&(struct variant){.flags = variant}, sizeof *found);
        REQUIRE_MEMORY(found->next);
    }
    *result = &found->code;
    return provide_code(kernel, device, variant, NULL, &found->code);
}

static int64_t blocks_until_hot(const struct code *general, unsigned variant, const unsigned block[3]) {
    if (general->required_x || !optimises())
        return INT64_MAX;
    // The block's shape tells which accesses stay in the LDS.
    bool is_urgent = general->needs & NEEDS_BLOCK_VARIANT || variant & VARIANT_SHARED_IN_GLOBAL;
    uint64_t threads = is_urgent ? 0 : HOT_THREADS;
    const char *setting = environment_get(ENV_SPECIALISE_AFTER);
    if (setting && *setting && !setting[strspn(setting, "0123456789")])
        threads = strtoull(setting, NULL, 10);
    else if (setting && !strcmp(setting, "never"))
        return INT64_MAX;
    else if (setting && *setting)
        say_once("ignoring REDWARP_SPECIALISE_AFTER, which is neither a number of threads nor 'never'");
    return MIN(threads / (block[0] * block[1] * block[2]), INT64_MAX);
}

// NULL when the kernel has had too many shapes.
static struct shape *find_shape(struct kernel_on_device *placed, const struct code *general, unsigned variant,
                                const unsigned block[3]) {
    if (!placed->shapes)
        placed->shapes = calloc(1, sizeof *placed->shapes);
    for (int index = 0; placed->shapes && index < MOST_SHAPES; index++) {
        struct shape *shape = &placed->shapes->list[index];
        if (!shape->block[0])
            *shape = (struct shape){variant,
                                    {block[0], block[1], block[2]},
                                    .blocks_left = blocks_until_hot(general, variant, block)};
        if (shape->variant == variant && !memcmp(shape->block, block, sizeof shape->block))
            return shape;
    }
    return NULL;
}

CUresult kernel_code_for_launch(struct kernel *kernel, struct device *device, unsigned variant,
                                const unsigned grid[3], const unsigned block[3], struct chosen_code *chosen) {
    static int64_t endless;
    const struct code *general;
    TRY(kernel_code(kernel, device, variant & ~VARIANT_SHARED_IN_GLOBAL, &general));
    struct shape *shape = find_shape(&kernel->on_device[device->ordinal], general, variant, block);
    if (shape && !shape->is_hot) {
        int64_t blocks = (int64_t)grid[0] * grid[1] * grid[2];
        shape->is_hot = blocks > shape->blocks_left;
        if (!shape->is_hot) {
            shape->blocks_left -= blocks;
            chosen->blocks_left = &shape->blocks_left;
            return kernel_code(kernel, device, variant, &chosen->code);
        }
    }
    if (shape && provide_code(kernel, device, variant, shape->block, &shape->code) == CUDA_SUCCESS)
        chosen->code = &shape->code;
    else
        TRY(kernel_code(kernel, device, variant, &chosen->code));
    endless = INT64_MAX;
    chosen->blocks_left = &endless;
    return CUDA_SUCCESS;
}
