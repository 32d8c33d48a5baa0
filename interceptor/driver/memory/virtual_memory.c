#include "virtual_memory.h"

#include <sys/mman.h>

#include "../context/activity.h"
#include "../core/log.h"
#include "backing.h"

static LIST_HEAD(, reservation) reservations;

struct reservation *reservation_holding(CUdeviceptr address, size_t size) {
    struct reservation *reservation;
    LIST_FOREACH(reservation, &reservations, in_process) {
        struct address_range range = reservation->range;
        if (address - range.base < range.size && size <= range.size - (address - range.base))
            break;
    }
    return reservation;
}

struct address_range reservation_of(const struct allocation *mapping) {
    return reservation_holding(mapping->base, mapping->size)->range;
}

// ROCm 6 reserves addresses as writable memory, which Linux refuses beyond the size of its RAM. llama.cpp
// asks for 32 GiB and maps only the start. So HIP gets as much of the start as it takes, and we hold the
// rest.
static CUresult reserve_in_part(struct reservation *reservation, size_t size, size_t alignment) {
    void *hole = mmap(NULL, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE_MEMORY(hole != MAP_FAILED);
    munmap(hole, size + alignment);
    CUdeviceptr wanted = align_up((CUdeviceptr)hole, alignment), base = 0;
    size_t part = size;
    do {
        part = part / 2 / GRANULARITY * GRANULARITY;
        REQUIRE_MEMORY(part);
    } while (HIP(MemAddressReserve, &base, part, alignment, wanted, 0));
    void *rest = (void *)(base + part);
    void *held = mmap(rest, size - part, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (held != rest || base % alignment) {
        if (held != MAP_FAILED)
            munmap(held, size - part);
        TRY(HIP(MemAddressFree, base, part));
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    reservation->from_hip = (struct address_range){base, part};
    reservation->held = (struct address_range){base + part, size - part};
    return CUDA_SUCCESS;
}

CUresult reservation_new(size_t size, size_t alignment, CUdeviceptr hint, CUdeviceptr *address) {
    SCOPED struct reservation *reservation = calloc(1, sizeof *reservation);
    REQUIRE_MEMORY(reservation);
    struct address_range *from_hip = &reservation->from_hip;
    from_hip->size = size;
    CUresult result = HIP(MemAddressReserve, &from_hip->base, size, alignment, hint, 0);
    TRY(result == CUDA_ERROR_OUT_OF_MEMORY ? reserve_in_part(reservation, size, alignment) : result);
    if (from_hip->base % alignment) {
        TRY(HIP(MemAddressFree, from_hip->base, size));
        from_hip->size += alignment;
        TRY(HIP(MemAddressReserve, &from_hip->base, from_hip->size, 0, 0, 0));
    }
    *address = align_up(from_hip->base, alignment);
    reservation->range = (struct address_range){*address, size};
    LIST_INSERT_HEAD(&reservations, reservation, in_process);
    reservation = NULL;
    return CUDA_SUCCESS;
}

CUresult reservation_free(struct reservation *reservation) {
    TRY(HIP(MemAddressFree, reservation->from_hip.base, reservation->from_hip.size));
    if (reservation->held.size)
        munmap((void *)reservation->held.base, reservation->held.size);
    LIST_REMOVE(reservation, in_process);
    free(reservation);
    return CUDA_SUCCESS;
}

CUresult physical_memory_new(struct device *device, size_t size, const CUmemAllocationProp *properties,
                             uint64_t *handle) {
    TRY(device_select(device));
    struct physical_memory *memory = object_new(KIND_PHYSICAL_MEMORY, sizeof *memory);
    REQUIRE_MEMORY(memory);
    CUresult result = pages_create(device, size, &memory->hip);
    if (result) {
        object_delete(&memory->object);
        return result;
    }
    memory->size = size;
    memory->properties = *properties;
    memory->references = 1;
    *handle = (uintptr_t)memory->object.handle;
    return CUDA_SUCCESS;
}

CUresult physical_memory_release(struct physical_memory *memory) {
    if (--memory->references)
        return CUDA_SUCCESS;
    void *hip_memory = memory->hip;
    object_delete(&memory->object);
    return HIP_WAIT(MemRelease, hip_memory);
}

CUresult mapping_new(const struct reservation *reservation, CUdeviceptr address, size_t size,
                     struct physical_memory *memory) {
    if (reservation->held.size && address + size > reservation->held.base) {
        say_once(
            "cuMemMap: ROCm would reserve only the first %zu MiB of this range; more swap space lets it "
            "reserve more",
            reservation->from_hip.size >> 20);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    SCOPED struct mapping *mapping = calloc(1, sizeof *mapping);
    REQUIRE_MEMORY(mapping);
    struct device *device = &devices[memory->properties.location.id];
    TRY(device_select(device));
    struct allocation *allocation;
    TRY(allocation_add((struct allocation){address, size, .owner = OWNER_MAPPING, mapping, device},
                       &allocation));
    CUresult result = HIP(MemMap, address, size, 0, memory->hip, 0);
    if (result) {
        allocation_remove(allocation);
        return result;
    }
    mapping->memory = memory;
    mapping = NULL;
    memory->references++;
    memory->mappings++;
    return CUDA_SUCCESS;
}

CUresult mapping_remove(struct allocation *allocation) {
    SCOPED struct mapping *mapping = allocation->keeper;
    struct address_range range = {allocation->base, allocation->size};
    device_select(allocation->device);
    allocation_remove(allocation);
    CUresult result = HIP_WAIT(MemUnmap, range.base, range.size);
    mapping->memory->mappings--;
    TRY(physical_memory_release(mapping->memory));
    return result;
}

CUresult mapping_set_access(struct allocation *allocation, const struct device *device, int flags) {
    TRY(pages_set_access(device, allocation->base, allocation->size, flags));
    struct mapping *mapping = allocation->keeper;
    mapping->access[device->ordinal] = flags;
    return CUDA_SUCCESS;
}
