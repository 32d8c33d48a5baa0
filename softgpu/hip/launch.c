// Kernel launches, and what a program may ask about a kernel.
#include <stdlib.h>

#include "module.h"
#include "stream.h"

#define MAX_DYNAMIC_STACK_BYTES (16 << 10)
#define PACKET_HEADER 0x0b02

enum { EXTRA_BUFFER = 1, EXTRA_SIZE = 2, EXTRA_END = 3 };

struct launch_command {
    struct command command;
    const struct function *function;
    struct dispatch_packet packet;
    u64 id;
    u8 arguments[];
};

struct shape {
    u32 grid[3], block[3];
    u32 dynamic_lds_bytes;
};

static hipError_t run_launch(struct command *command, struct stream *stream) {
    static const hipError_t errors[] = {
        [FAULT_ADDRESS] = hipErrorIllegalAddress,
        [FAULT_INSTRUCTION] = hipErrorIllegalInstruction,
        [FAULT_TRAP] = hipErrorLaunchFailure,
        [FAULT_OTHER] = hipErrorLaunchFailure,
    };
    const struct launch_command *launched = (struct launch_command *)command;
    const struct function *function = launched->function;
    u32 argument_bytes = function->metadata->argument_bytes;
    struct allocation *memory = launch_memory(stream, sizeof launched->packet + argument_bytes);
    REQUIRE(memory, hipErrorOutOfMemory);
    struct launch launch = {
        .target = function->module->device->target,
        .code = function->module->code,
        .kernel_name = function->metadata->name,
        .packet = launched->packet,
        .packet_address = memory->address,
        .id = launched->id,
    };
    launch.packet.arguments = memory->address + sizeof launch.packet;
    if (settings.strict) // so that a read past the arguments does not find those of an earlier launch
        fill_with_garbage(memory->bytes, memory->size);
    memcpy(memory->bytes, &launch.packet, sizeof launch.packet);
    memcpy(memory->bytes + sizeof launch.packet, launched->arguments, argument_bytes);
    return errors[run_kernel(&launch).kind];
}

// Those not named here are 0: remainders, global offsets, and the services that this front lacks.
static u64 hidden_argument(const char *name, const struct shape *shape) {
    unsigned axis = (unsigned)(name[strlen(name) - 1] - 'x') % 3;
    if (strstr(name, "hidden_block_count_"))
        return shape->grid[axis];
    if (strstr(name, "hidden_group_size_"))
        return shape->block[axis];
    if (!strcmp(name, "hidden_grid_dims"))
        return 3;
    if (!strcmp(name, "hidden_shared_base"))
        return LDS_APERTURE;
    if (!strcmp(name, "hidden_private_base"))
        return SCRATCH_APERTURE;
    return strcmp(name, "hidden_dynamic_lds_size") ? 0 : shape->dynamic_lds_bytes;
}

static hipError_t fill_arguments(u8 *bytes, const struct kernel_metadata *kernel, const struct shape *shape,
                                 void **parameters, void **extra) {
    REQUIRE(!parameters || !extra, hipErrorInvalidValue);
    REQUIRE(!extra || (extra[0] == (void *)EXTRA_BUFFER && extra[2] == (void *)EXTRA_SIZE &&
                       extra[4] == (void *)EXTRA_END),
            hipErrorInvalidValue);
    if (settings.strict)
        fill_with_garbage(bytes, kernel->argument_bytes);
    for (u32 i = 0; i < kernel->argument_count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        if (!strncmp(argument->kind, "hidden_", 7)) {
            u64 value = hidden_argument(argument->kind, shape);
            memcpy(bytes + argument->offset, &value, MIN(argument->size, sizeof value));
        } else {
            REQUIRE(parameters ? parameters[i] : extra ? extra[1] : NULL, hipErrorInvalidValue);
            memcpy(bytes + argument->offset, parameters ? parameters[i] : (u8 *)extra[1] + argument->offset,
                   argument->size);
        }
    }
    return hipSuccess;
}

static hipError_t check_shape(const struct function *function, const struct shape *shape) {
    u64 threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        u64 extent = (u64)shape->grid[axis] * shape->block[axis];
        REQUIRE(extent && extent <= UINT32_MAX, hipErrorInvalidConfiguration);
        threads *= MIN(shape->block[axis], MAX_BLOCK_THREADS + 1);
    }
    REQUIRE(threads <= MAX_BLOCK_THREADS, hipErrorInvalidValue);
    REQUIRE(shape->dynamic_lds_bytes <= function->module->device->target->lds_bytes, hipErrorInvalidValue);
    return threads <= function->metadata->max_group_lanes ? hipSuccess : hipErrorLaunchFailure;
}

static struct dispatch_packet make_packet(const struct function *function, const struct shape *shape) {
    const struct kernel_metadata *kernel = function->metadata;
    u32 stack_bytes = MIN(function->module->device->stack_bytes, MAX_DYNAMIC_STACK_BYTES);
    struct dispatch_packet packet = {
        .header = PACKET_HEADER,
        .dimensions = 3,
        .scratch_bytes = MAX(kernel->scratch_bytes, kernel->uses_dynamic_stack ? stack_bytes : 0),
        .lds_bytes = kernel->lds_bytes + shape->dynamic_lds_bytes,
        .descriptor = function->descriptor_address,
    };
    for (int axis = 0; axis < 3; axis++) {
        packet.group_size[axis] = shape->block[axis];
        packet.grid_size[axis] = shape->grid[axis] * shape->block[axis];
    }
    return packet;
}

HIP_FUNCTION(hipModuleLaunchKernel,
             (struct function * function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y,
              u32 block_z, u32 shared_bytes, struct stream *stream, void **parameters, void **extra),
             (function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, parameters,
              extra)) {
    static u64 launches;
    struct shape shape = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    TRY(find_stream(&stream));
    REQUIRE(is_handle(HANDLE_FUNCTION, function), hipErrorInvalidHandle);
    REQUIRE(function->module->device == stream_device(stream), hipErrorInvalidDevice);
    TRY(check_shape(function, &shape));
    struct launch_command *launch = allocate(sizeof *launch + function->metadata->argument_bytes);
    *launch = (struct launch_command){{run_launch}, function, make_packet(function, &shape), launches++};
    hipError_t result = fill_arguments(launch->arguments, function->metadata, &shape, parameters, extra);
    if (result)
        free(launch);
    else
        submit(stream, &launch->command);
    return result;
}

HIP_FUNCTION(hipFuncGetAttribute, (int *value, int attribute, struct function *function),
             (value, attribute, function)) {
    REQUIRE(value, hipErrorInvalidValue);
    REQUIRE(is_handle(HANDLE_FUNCTION, function), hipErrorInvalidHandle);
    const struct kernel_metadata *kernel = function->metadata;
    const struct target *target = function->module->device->target;
    const int attributes[] = {
        kernel->max_group_lanes,
        kernel->lds_bytes,
        0, // constant bytes
        kernel->scratch_bytes,
        kernel->vgprs,
        10 * target->major + target->minor, // PTX version
        10 * target->major + target->minor, // binary version
        0,                                  // cache mode
        target->lds_bytes - kernel->lds_bytes,
        0, // preferred carve-out
    };
    REQUIRE((unsigned)attribute < COUNT(attributes), hipErrorInvalidValue);
    *value = attributes[attribute];
    return hipSuccess;
}
