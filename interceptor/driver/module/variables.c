#include "variables.h"

#include "../memory/allocation.h"

enum { LEAST_ALIGNMENT = 16 };
#define MOST_BYTES (UINT64_C(1) << 48)

static bool is_managed(const struct variable *variable) {
    return variable->flags & VARIABLE_MANAGED;
}

// Gives addresses from `start` on to the managed variables, or to the others. Returns the end.
static CUdeviceptr lay_out(const struct library *library, bool managed, CUdeviceptr start,
                           CUdeviceptr *addresses) {
    for (uint32_t i = 0; i < library->variable_count; i++) {
        const struct variable *variable = &library->variables[i];
        if (is_managed(variable) == managed) {
            // Without an alignment it follows the one before at once, as a cubin's constants do.
            addresses[i] =
                variable->alignment ? align_up(start, MAX(variable->alignment, LEAST_ALIGNMENT)) : start;
            start = addresses[i] + MAX(variable->size, 1);
        }
    }
    return start;
}

// Enough for lay_out, wherever it starts.
static size_t room_for(const struct library *library, bool managed) {
    size_t size = 0;
    for (uint32_t i = 0; i < library->variable_count; i++) {
        const struct variable *variable = &library->variables[i];
        if (is_managed(variable) == managed)
            size = MIN(size + MIN(variable->size, MOST_BYTES) + MAX(variable->alignment, LEAST_ALIGNMENT),
                       MOST_BYTES);
    }
    return size;
}

// Applies those of a variable's relocations that point to managed variables, or to the others.
static void relocate(const struct library *library, const struct variable *variable, bool to_managed,
                     char *contents, const CUdeviceptr *addresses) {
    for (uint32_t i = 0; i < variable->relocation_count; i++) {
        const struct relocation *relocation = &variable->relocations[i];
        CUdeviceptr value = addresses[relocation->target] + relocation->addend;
        if (is_managed(&library->variables[relocation->target]) == to_managed)
            memcpy(contents + relocation->offset, &value, sizeof value);
    }
}

static void relocate_managed(const struct library *library, bool to_managed, const CUdeviceptr *addresses) {
    for (uint32_t i = 0; i < library->variable_count; i++)
        if (is_managed(&library->variables[i]))
            relocate(library, &library->variables[i], to_managed, (char *)addresses[i], addresses);
}

// Makes the variables known as memory, so that the program can copy to and from them.
static CUresult publish(const struct placement *placement, const struct library *library,
                        struct allocation description) {
    description.owner = OWNER_DRIVER;
    for (uint32_t i = 0; i < library->variable_count; i++) {
        description.base = placement->addresses[i];
        description.size = MAX(library->variables[i].size, 1);
        if (is_managed(&library->variables[i]) == (description.kind == MEMORY_MANAGED))
            TRY(allocation_add(description, NULL));
    }
    return CUDA_SUCCESS;
}

CUdeviceptr placement_withdraw(struct placement *placement, const struct library *library, bool managed) {
    for (uint32_t i = 0; placement->block && i < library->variable_count; i++) {
        struct allocation *published = allocation_at(placement->addresses[i]);
        if (published && is_managed(&library->variables[i]) == managed)
            allocation_remove(published);
    }
    CUdeviceptr block = placement->block;
    free(placement->addresses);
    *placement = (struct placement){0};
    return block;
}

static CUresult fill_managed(struct library *library, size_t size) {
    struct placement *managed = &library->managed;
    TRY(allocate_managed((void **)&managed->block, size));
    memset((void *)managed->block, 0, size);
    lay_out(library, true, managed->block, managed->addresses);
    for (uint32_t i = 0; i < library->variable_count; i++) {
        const struct variable *variable = &library->variables[i];
        if (is_managed(variable))
            memcpy((void *)managed->addresses[i], variable->initial, variable->initial_size);
    }
    relocate_managed(library, true, managed->addresses);
    return publish(managed, library, (struct allocation){.kind = MEMORY_MANAGED, .device = &devices[0]});
}

CUresult library_place_managed(struct library *library) {
    if (library->managed.addresses)
        return CUDA_SUCCESS;
    library->managed.addresses = calloc(library->variable_count + 1, sizeof(CUdeviceptr));
    REQUIRE_MEMORY(library->managed.addresses);
    size_t size = room_for(library, true);
    CUresult result = size ? fill_managed(library, size) : CUDA_SUCCESS;
    void *abandoned = result ? (void *)placement_withdraw(&library->managed, library, true) : NULL;
    if (abandoned)
        HIP(HostFree, abandoned);
    return result;
}

// Writes the table and the initial values. Large arrays are mostly zeros, which need no copy.
static CUresult upload(const struct library *library, struct device *device,
                       const struct placement *placement, size_t size) {
    TRY(device_write(device, placement->block, NULL, size));
    TRY(device_write(device, placement->block, placement->addresses,
                     library->variable_count * sizeof(CUdeviceptr)));
    SCOPED_BUFFER(run);  // Neighbouring variables go in one copy.
    CUdeviceptr run_start = 0;
    for (uint32_t i = 0; i < library->variable_count; i++) {
        const struct variable *variable = &library->variables[i];
        size_t length = variable->relocation_count ? variable->size : variable->initial_size;
        if (is_managed(variable) || !length)
            continue;
        if (run.size && placement->addresses[i] - run_start - run.size > PITCH_ALIGNMENT) {
            TRY(device_write(device, run_start, run.data, run.size));
            run.size = 0;
        }
        if (!run.size)
            run_start = placement->addresses[i];
        size_t gap = placement->addresses[i] - run_start - run.size;
        char *room = buffer_extend(&run, gap + length);
        REQUIRE_MEMORY(room);
        memset(room, 0, gap + length);
        memcpy(room + gap, variable->initial, variable->initial_size);
        relocate(library, variable, false, room + gap, placement->addresses);
        relocate(library, variable, true, room + gap, placement->addresses);
    }
    return run.size ? device_write(device, run_start, run.data, run.size) : CUDA_SUCCESS;
}

static CUresult fill_module(struct library *library, struct context *context, struct placement *placement) {
    size_t table_size = library->variable_count * sizeof(CUdeviceptr),
           size = table_size + room_for(library, false);
    TRY(HIP(Malloc, &placement->block, size));
    lay_out(library, false, placement->block + table_size, placement->addresses);
    TRY(upload(library, context->device, placement, size));
    TRY(publish(placement, library, (struct allocation){.context = context, .device = context->device}));
    // A managed variable that points to an ordinary one can name only one context's copy: the first's.
    if (!library->managed_relocated)
        relocate_managed(library, false, placement->addresses);
    library->managed_relocated = true;
    return CUDA_SUCCESS;
}

CUresult library_place_variables(struct library *library, struct context *context,
                                 struct placement *placement) {
    TRY(library_place_managed(library));
    placement->addresses =
        duplicate(library->managed.addresses, library->variable_count * sizeof(CUdeviceptr));
    REQUIRE_MEMORY(placement->addresses);
    CUresult result = library->variable_count ? fill_module(library, context, placement) : CUDA_SUCCESS;
    CUdeviceptr abandoned = result ? placement_withdraw(placement, library, false) : 0;
    if (abandoned)
        HIP(Free, abandoned);
    return result;
}
