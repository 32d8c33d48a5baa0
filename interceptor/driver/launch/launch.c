#include "launch.h"

#include "../context/context_use.h"
#include "../context/device_runtime.h"
#include "../context/host_map.h"
#include "../context/script.h"
#include "../core/log.h"
#include "../diagnostics/supervision.h"
#include "../memory/pinned_ranges.h"
#include "../module/function_settings.h"
#include "../transfer/migration.h"
#include "occupancy.h"
#include "variant.h"

// Room for a block of the largest size on each multiprocessor of the largest GPU.
enum { SHARED_ARENA_BYTES = 32 << 20, ARENA_STRIDE_ALIGNMENT = 256 };

static uint64_t product(const unsigned sizes[3]) {
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

static CUresult check_shape(const struct launch *launch, struct function *function, const struct code *code) {
    const unsigned *grid = launch->grid, *block = launch->block;
    REQUIRE(grid[0] - 1 < MAX_GRID_X && grid[1] - 1 < MAX_GRID_YZ && grid[2] - 1 < MAX_GRID_YZ);
    REQUIRE(block[0] - 1 < MAX_BLOCK_THREADS && block[1] - 1 < MAX_BLOCK_THREADS &&
            block[2] - 1 < MAX_BLOCK_Z);
    REQUIRE(product(block) <= code->max_threads);
    REQUIRE(!code->required_x ||
            (block[0] == code->required_x && block[1] == code->required_y && block[2] == code->required_z));
    REQUIRE(!launch->shared_bytes || launch->shared_bytes <= function_max_dynamic_shared(function, code));
    if (launch->cooperative) {
        int blocks;
        TRY(function_occupancy(function, product(block), launch->shared_bytes, &blocks));
        uint64_t resident = (uint64_t)blocks * function->module->context->device->multiprocessors;
        REQUIRE_OR(product(grid) <= resident, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    }
    return CUDA_SUCCESS;
}

// `extra` is a list of keys and values that names one buffer with all the parameters.
static CUresult copy_packed(void **extra, const struct kernel *kernel, char *arguments) {
    enum { KEY_END, KEY_BUFFER, KEY_SIZE };
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; (uintptr_t)extra[0] != KEY_END; extra += 2) {
        REQUIRE((uintptr_t)extra[0] <= KEY_SIZE);
        if ((uintptr_t)extra[0] == KEY_BUFFER)
            buffer = extra[1];
        else
            size = extra[1];
    }
    if (!kernel->parameter_bytes)
        return CUDA_SUCCESS;
    REQUIRE(buffer && size);
    memset(arguments, 0, kernel->parameter_bytes);
    memcpy(arguments, buffer, MIN(*size, kernel->parameter_bytes));
    return CUDA_SUCCESS;
}

static CUresult copy_parameters(const struct launch *launch, const struct kernel *kernel, char *arguments) {
    if (launch->extra) {
        REQUIRE(!launch->parameters || !launch->extra[0]);
        if (!launch->parameters)
            return copy_packed(launch->extra, kernel, arguments);
    }
    REQUIRE(launch->parameters || !kernel->parameter_count);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        REQUIRE(launch->parameters[i]);
        memcpy(arguments + kernel->parameters[i].offset, launch->parameters[i], kernel->parameters[i].size);
    }
    return CUDA_SUCCESS;
}

static CUresult provide_for(const struct code *code, struct context *context) {
    struct device_runtime *runtime = &context->runtime;
    if (!runtime->block || code->needs & ~runtime->provided)
        TRY(device_runtime_provide(context, code->needs));
    device_runtime_print_messages(runtime);  // That makes room.
    return CUDA_SUCCESS;
}

// The largest part of the grid that one dispatch can take.
static void choose_tile(const struct trailer *trailer, const uint32_t group[3], unsigned tile[3]) {
    for (int axis = 0; axis < 3; axis++) {
        bool fits = (uint64_t)trailer->grid[axis] * group[axis] <= UINT32_MAX;
        tile[axis] = fits ? trailer->grid[axis] : UINT32_MAX / group[axis];
    }
    if (!trailer->arena)
        return;
    unsigned room = SHARED_ARENA_BYTES / trailer->arena_stride;
    for (int axis = 0; axis < 3; axis++) {
        tile[axis] = MIN(tile[axis], room);
        room /= tile[axis];
    }
}

static CUresult dispatch_part(const struct code *code, const unsigned grid[3], const uint32_t group[3],
                              unsigned lds_bytes, void *arguments, hipStream_t stream) {
#define SHAPE grid[0], grid[1], grid[2], group[0], group[1], group[2], lds_bytes
    if (!this_thread.script)
        return HIP(ModuleLaunchKernel, code->function, SHAPE, stream, &arguments, NULL);
    size_t size = code->trailer_offset + sizeof(struct trailer);
    void **list = script_allocate(sizeof *list + size);
    REQUIRE_MEMORY(list);
    *list = memcpy(list + 1, arguments, size);
    return SCRIPT_CALL(hip.ModuleLaunchKernel, code->function, SHAPE, stream, list, NULL);
}

// Runs without the driver lock.
static CUresult dispatch(const struct code *code, void *arguments, struct trailer *trailer,
                         hipStream_t stream) {
    const uint32_t *grid = trailer->grid;
    const uint32_t group[3] = {trailer->block[0] * lanes_per_thread(code), trailer->block[1],
                               trailer->block[2]};
    uint32_t *first = trailer->first_block, *size = trailer->dispatch;
    unsigned lds_bytes = trailer->arena ? 0 : trailer->dynamic_shared, tile[3];
    choose_tile(trailer, group, tile);
    for (first[2] = 0; first[2] < grid[2]; first[2] += tile[2]) {
        for (first[1] = 0; first[1] < grid[1]; first[1] += tile[1]) {
            for (first[0] = 0; first[0] < grid[0]; first[0] += tile[0]) {
                size[0] = MIN(tile[0], grid[0] - first[0]);
                size[1] = MIN(tile[1], grid[1] - first[1]);
                const unsigned part[3] = {size[0], size[1], MIN(tile[2], grid[2] - first[2])};
                TRY(dispatch_part(code, part, group, lds_bytes, arguments, stream));
            }
        }
    }
    return CUDA_SUCCESS;
}

// Two cooperative grids that each held part of the GPU would wait for ever, so they take turns. The lock
// stays held, which keeps the turns in order.
static CUresult dispatch_cooperatively(const struct code *code, void *arguments, struct trailer *trailer,
                                       struct stream *stream) {
    struct device *device = stream->context->device;
    TRY(device_runtime_provide_grid_workspace(stream->context));
    trailer->grid_workspace = stream->context->runtime.grid_workspace;
    if (device->cooperative_done)
        TRY(HIP(StreamWaitEvent, stream->hip, device->cooperative_done, 0));
    else
        TRY(HIP(EventCreateWithFlags, &device->cooperative_done, CU_EVENT_DISABLE_TIMING));
    TRY(dispatch(code, arguments, trailer, stream->hip));
    return HIP(EventRecord, device->cooperative_done, stream->hip);
}

static CUresult send_to_gpu(const struct launch *launch, const struct code *code, void *arguments,
                            struct stream *stream) {
    struct trailer *trailer = (struct trailer *)((char *)arguments + code->trailer_offset);
    return launch->cooperative ? dispatch_cooperatively(code, arguments, trailer, stream)
                               : UNLOCKED(dispatch(code, arguments, trailer, stream->hip));
}

// A script may play a launch any number of times, so its launches are reported once it has been played.
struct tally {
    CUkernel kernel;
    uint64_t launches;
};

static int count_launch(struct tally *tally) {
    tally->launches++;
    return CUDA_SUCCESS;
}

static void report_launches(void *bytes) {
    const struct tally *tally = bytes;
    struct kernel *kernel = handle_find(tally->kernel, KIND_KERNEL);
    for (uint64_t i = 0; kernel && !kernel->launches.unwanted && i < tally->launches; i++)
        report_launch(&kernel->launches, kernel->name);
}

static CUresult count_in_script(const struct kernel *kernel) {
    struct tally *tally = script_keep(sizeof *tally, report_launches);
    REQUIRE_MEMORY(tally);
    tally->kernel = kernel->object.handle;
    return SCRIPT_CALL(count_launch, tally);
}

struct choice {
    struct function *function;
    unsigned variant;
    struct chosen_code chosen;
    uint64_t generation;  // In which the choosing began.
};

// Checks the launch, and provides all that its code needs of the context.
static CUresult choose_code(const struct launch *launch, struct context *context, struct choice *choice) {
    struct device *device = context->device;
    choice->generation = generations.plans;
    TRY(function_find(launch->function, context, &choice->function));
    struct kernel *kernel = choice->function->kernel;
    const struct code *plain;
    TRY(kernel_code(kernel, device, 0, &plain));
    TRY(check_shape(launch, choice->function, plain));
    unsigned variant = choice->variant = choose_variant(launch, plain, context);
    TRY(kernel_code_for_launch(kernel, device, variant, launch->grid, launch->block, &choice->chosen));
    TRY(keep_promised_occupancy(kernel, device, variant, launch, &choice->chosen));
    const struct code *code = choice->chosen.code;
    if (code->max_threads < product(launch->block))
        TRY(check_shape(launch, choice->function, code));
    TRY(provide_for(code, context));
    return variant & VARIANT_CHECKED_ATOMICS ? pinned_ranges_upload(context) : CUDA_SUCCESS;
}

static CUresult fill_trailer(const struct launch *launch, const struct choice *choice,
                             struct trailer *trailer) {
    struct context *context = choice->function->module->context;
    *trailer = (struct trailer){
        .variables = choice->function->module->variables.block,
        .runtime = context->runtime.block,
        .grid = {launch->grid[0], launch->grid[1], launch->grid[2]},
        .block = {launch->block[0], launch->block[1], launch->block[2]},
        .dynamic_shared = launch->shared_bytes,
        .dispatch = {launch->grid[0], launch->grid[1]},
        .multiprocessors = context->device->multiprocessors,
        .clock_khz = context->device->clock_khz,
        .steady_tick = context->device->steady_tick,
    };
    return choice->variant & VARIANT_HOST_ATOMICS ? host_map_provide(context, trailer) : CUDA_SUCCESS;
}

static bool may_have_plan(const struct launch *launch) {
    return !launch->cooperative && !launches_are_supervised() && !migrating_allocation_count;
}

static bool fits_a_plan(const struct choice *choice) {
    return !(choice->variant & (VARIANT_SHARED_IN_GLOBAL | VARIANT_LARGE_GRID)) &&
           choice->chosen.blocks_left && lanes_per_thread(choice->chosen.code) == 1;
}

static CUresult run_launch(const struct operation *operation, struct stream *stream) {
    const struct launch *launch = &operation->launch;
    struct context *context = stream->context;
    struct choice choice;
    TRY(choose_code(launch, context, &choice));
    struct function *function = choice.function;
    struct kernel *kernel = function->kernel;
    const struct code *code = choice.chosen.code;
    if (choice.variant & VARIANT_SHARED_IN_GLOBAL && !stream->shared_arena)
        TRY(HIP(Malloc, &stream->shared_arena, SHARED_ARENA_BYTES));

    uint64_t arguments[(code->trailer_offset + sizeof(struct trailer)) / sizeof(uint64_t)];
    if (migrating_allocation_count)  // The gaps between parameters are looked at too.
        memset(arguments, 0, code->trailer_offset);
    TRY(copy_parameters(launch, kernel, (char *)arguments));
    if (migrating_allocation_count && !this_thread.script)
        migrate_for_launch(context->device, arguments, kernel->parameter_bytes / sizeof *arguments);
    struct trailer *trailer = (struct trailer *)((char *)arguments + code->trailer_offset);
    TRY(fill_trailer(launch, &choice, trailer));
    trailer->launch =
        (this_thread.script ? kernel_number_launch : kernel_count_launch)(kernel, &context->runtime);
    if (this_thread.script)
        TRY(count_in_script(kernel));
    if (choice.variant & VARIANT_SHARED_IN_GLOBAL) {
        size_t shared = align_up(code->static_shared, ARENA_STATIC_ALIGN) + launch->shared_bytes;
        trailer->arena = stream->shared_arena;
        trailer->arena_stride = align_up(MAX(shared, 1), ARENA_STRIDE_ALIGNMENT);
    }
    if (launches_are_supervised()) {
        struct supervised_launch supervised = {launch, function, stream, (char *)arguments, trailer->launch};
        supervision_before(&supervised);
        return supervision_after(&supervised, send_to_gpu(launch, code, arguments, stream));
    }
    if (may_have_plan(launch) && fits_a_plan(&choice))
        plan_keep(launch->function, function, choice.chosen, trailer, choice.generation);
    return send_to_gpu(launch, code, arguments, stream);
}

static bool dispatch_alike(const struct launch_plan *new, struct launch_plan *old) {
    old->trailer->launch = 0;
    return old->code == new->code && !memcmp(old->trailer, new->trailer, sizeof *new->trailer);
}

static struct launch_plan *make_plan(const struct launch *launch, struct context *context) {
    struct choice choice;
    struct trailer trailer;
    if (!may_have_plan(launch) || choose_code(launch, context, &choice))
        return NULL;
    int64_t blocks = product(launch->grid);
    if (choice.chosen.blocks_left && *choice.chosen.blocks_left < INT64_MAX - blocks)
        *choice.chosen.blocks_left += blocks;  // They have not run yet.
    if (!fits_a_plan(&choice) || fill_trailer(launch, &choice, &trailer))
        return NULL;
    const struct code *code = choice.chosen.code;
    struct launch_plan *plan = calloc(1, sizeof *plan + code->trailer_offset + sizeof trailer);
    if (!plan)
        return NULL;
    plan_fill(plan, choice.function, choice.chosen, &trailer);
    copy_parameters(launch, plan->kernel, plan->argument);
    plan->generation = choice.generation;
    plan->blocks = blocks;
    plan->reads_number = code->needs & NEEDS_LAUNCH_NUMBER;
    return plan;
}

void launch_prepare(const struct launch *launch, struct context *context, struct launch_plan **place) {
    struct launch_plan *plan = make_plan(launch, context), *old = *place;
    if (plan && old && dispatch_alike(plan, old)) {
        plan->launches = old->launches;
        plan->is_recorded = old->is_recorded;
    }
    free(old);
    *place = plan;
}

// A node keeps the values of its parameters in one block, after the array of pointers to them.
static CUresult keep_launch(struct operation *operation) {
    struct launch *launch = &operation->launch;
    struct context *context = NULL;
    if (!handle_find(launch->function, KIND_FUNCTION)) {
        TRY(context_find(operation->context, &context));
        TRY(context_use(context));
    }
    struct function *function;
    TRY(function_find(launch->function, context, &function));
    const struct kernel *kernel = function->kernel;
    const struct code *code;
    TRY(kernel_code(function->kernel, function->module->context->device, 0, &code));
    TRY(check_shape(launch, function, code));

    size_t pointer_bytes = align_up(kernel->parameter_count * sizeof(void *), 16);
    void **parameters = calloc(1, pointer_bytes + kernel->parameter_bytes + 1);
    REQUIRE_MEMORY(parameters);
    char *values = (char *)parameters + pointer_bytes;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        parameters[i] = values + kernel->parameters[i].offset;
    CUresult result = copy_parameters(launch, kernel, values);
    if (result) {
        free(parameters);
        return result;
    }
    launch->function = function->object.handle;
    launch->parameters = parameters;
    launch->extra = NULL;
    operation->context = function->module->context->object.handle;
    return CUDA_SUCCESS;
}

static void release_launch(struct operation *operation) {
    free(operation->launch.parameters);
}

const struct operation_kind launch_kind = {CU_GRAPH_NODE_TYPE_KERNEL, "kernel", run_launch, keep_launch,
                                           release_launch};

CUresult launch_apply_attribute(struct launch *launch, int id, const CUlaunchAttributeValue *value) {
    switch (id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: launch->cooperative = value->cooperative; break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        if (product(value->clusterDim) > 1)
            return unsupported("a launch in clusters", "they need compute capability 9.0");
        break;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
        if (value->deviceUpdatableKernelNode)
            return unsupported("a kernel node that the device can update", "there is no device runtime");
        break;
    // The others are hints, or allow an overlap that need not happen.
    default: REQUIRE(id >= 0 && id < CU_LAUNCH_ATTRIBUTE_MAX);
    }
    return CUDA_SUCCESS;
}
