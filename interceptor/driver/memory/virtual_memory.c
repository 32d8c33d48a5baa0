#include "virtual_memory.h"

#include <sys/mman.h>

#include "../api/entry_points.h"
#include "../core/log.h"
#include "../transfer/pool.h"

// NVIDIA's granularity, which is a multiple of HIP's.
struct reservation {
    LIST_ENTRY(reservation) in_process;
    struct address_range range;
    struct address_range from_hip;  // Larger, since HIP may ignore an alignment.
    struct address_range held;      // The rest of the range, if HIP gave only its start.
};

struct physical_memory {
    struct object object;
    void *hip;
    size_t size;
    CUmemAllocationProp properties;
    unsigned references;  // The program's, and one for each mapping.
    unsigned mappings;
};

struct mapping {
    struct physical_memory *memory;
    uint8_t access[MAX_DEVICES];
};

static LIST_HEAD(, reservation) reservations;

static struct reservation *reservation_holding(CUdeviceptr address, size_t size) {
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

static CUresult device_of(const CUmemAllocationProp *properties, struct device **device) {
    REQUIRE(properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    TRY(location_device(&properties->location, device));
    if (!(*device)->has_virtual_memory)
        return unsupported("virtual memory management", "HIP does not offer it on this GPU");
    return CUDA_SUCCESS;
}

CUresult api_cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                           int option) {
    REQUIRE(granularity && option >= 0 && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    struct device *device;
    TRY(device_of(properties, &device));
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

// ROCm 6 reserves addresses as writable memory, which Linux refuses beyond the size of its RAM. llama.cpp asks
// for 32 GiB and maps only the start. So HIP gets as much of the start as it takes, and we hold the rest.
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

CUresult api_cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                                 uint64_t flags) {
    REQUIRE(address && size && size % GRANULARITY == 0 && powerof2(alignment) && flags == 0);
    alignment = MAX(alignment, GRANULARITY);
    REQUIRE_MEMORY(size < SIZE_MAX / 4 && alignment < SIZE_MAX / 4);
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

CUresult api_cuMemAddressFree(CUdeviceptr address, size_t size) {
    struct reservation *reservation = reservation_holding(address, size);
    REQUIRE(reservation && reservation->range.size == size && !allocation_overlapping(address, size));
    TRY(HIP(MemAddressFree, reservation->from_hip.base, reservation->from_hip.size));
    if (reservation->held.size)
        munmap((void *)reservation->held.base, reservation->held.size);
    LIST_REMOVE(reservation, in_process);
    free(reservation);
    return CUDA_SUCCESS;
}

CUresult api_cuMemCreate(uint64_t *handle, size_t size, const CUmemAllocationProp *properties,
                         uint64_t flags) {
    REQUIRE(handle && size && size % GRANULARITY == 0 && flags == 0);
    struct device *device;
    TRY(device_of(properties, &device));
    // Programs ask for handle types just in case, so only an actual export is refused.
    TRY(device_select(device));
    struct physical_memory *memory = object_new(KIND_PHYSICAL_MEMORY, sizeof *memory);
    REQUIRE_MEMORY(memory);
    struct hip_memory_properties request = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location_type = CU_MEM_LOCATION_TYPE_DEVICE,
        .device = device->hip_ordinal,
    };
    CUresult result = HIP(MemCreate, &memory->hip, size, &request, 0);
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

static CUresult memory_find(uint64_t handle, struct physical_memory **memory) {
    *memory = handle_find((void *)handle, KIND_PHYSICAL_MEMORY);
    return *memory && (*memory)->references > (*memory)->mappings ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult release(struct physical_memory *memory) {
    if (--memory->references)
        return CUDA_SUCCESS;
    void *hip_memory = memory->hip;
    object_delete(&memory->object);
    return HIP_WAIT(MemRelease, hip_memory);
}

CUresult api_cuMemRelease(uint64_t handle) {
    struct physical_memory *memory;
    TRY(memory_find(handle, &memory));
    return release(memory);
}

CUresult api_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties, uint64_t handle) {
    REQUIRE(properties);
    struct physical_memory *memory;
    TRY(memory_find(handle, &memory));
    *properties = memory->properties;
    return CUDA_SUCCESS;
}

CUresult api_cuMemMap(CUdeviceptr address, size_t size, size_t offset, uint64_t handle, uint64_t flags) {
    struct physical_memory *memory;
    TRY(memory_find(handle, &memory));
    REQUIRE(size && address % GRANULARITY == 0 && size % GRANULARITY == 0 && size <= memory->size &&
            flags == 0);
    REQUIRE_OR(offset == 0, CUDA_ERROR_NOT_SUPPORTED);  // As in CUDA.
    struct reservation *reservation = reservation_holding(address, size);
    REQUIRE(reservation);
    if (reservation->held.size && address + size > reservation->held.base) {
        say_once("cuMemMap: ROCm would reserve only the first %zu MiB of this range; more swap space lets it "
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

static CUresult mapping_at(CUdeviceptr address, struct allocation **allocation) {
    *allocation = allocation_at(address);
    return *allocation && (*allocation)->owner == OWNER_MAPPING ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// The range must be made of whole mappings.
static CUresult check_mapped(CUdeviceptr address, size_t size) {
    struct allocation *first, *last;
    TRY(mapping_at(address, &first));
    TRY(mapping_at(address + size - 1, &last));
    REQUIRE(size && first->base == address && last->base + last->size == address + size);
    return allocation_covers(address, size) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuMemUnmap(CUdeviceptr address, size_t size) {
    TRY(check_mapped(address, size));
    for (CUdeviceptr end = address + size; address < end; address += size) {
        struct allocation *allocation;
        TRY(mapping_at(address, &allocation));
        SCOPED struct mapping *mapping = allocation->keeper;
        size = allocation->size;
        device_select(allocation->device);
        allocation_remove(allocation);
        CUresult result = HIP_WAIT(MemUnmap, address, size);
        mapping->memory->mappings--;
        TRY(release(mapping->memory));
        TRY(result);
    }
    return CUDA_SUCCESS;
}

static CUresult set_access(struct allocation *allocation, const CUmemAccessDesc *access) {
    struct device *device;
    TRY(location_device(&access->location, &device));
    REQUIRE(access->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE ||
            access->flags == CU_MEM_ACCESS_FLAGS_PROT_READ ||
            access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    struct hip_access request = {CU_MEM_LOCATION_TYPE_DEVICE, device->hip_ordinal, access->flags};
    TRY(HIP(MemSetAccess, allocation->base, allocation->size, &request, 1));
    struct mapping *mapping = allocation->keeper;
    mapping->access[device->ordinal] = access->flags;
    return CUDA_SUCCESS;
}

CUresult api_cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *accesses, size_t count) {
    REQUIRE(accesses && count);
    TRY(check_mapped(address, size));
    struct allocation *allocation;
    for (CUdeviceptr end = address + size; address < end; address += allocation->size) {
        TRY(mapping_at(address, &allocation));
        for (size_t i = 0; i < count; i++)
            TRY(set_access(allocation, &accesses[i]));
    }
    return CUDA_SUCCESS;
}

CUresult api_cuMemGetAccess(uint64_t *flags, const CUmemLocation *location, CUdeviceptr address) {
    REQUIRE(flags);
    struct device *device;
    TRY(location_device(location, &device));
    struct allocation *allocation;
    TRY(mapping_at(address, &allocation));
    const struct mapping *mapping = allocation->keeper;
    *flags = mapping->access[device->ordinal];
    return CUDA_SUCCESS;
}

CUresult api_cuMemRetainAllocationHandle(uint64_t *handle, void *address) {
    REQUIRE(handle);
    struct allocation *allocation;
    TRY(mapping_at((CUdeviceptr)address, &allocation));
    const struct mapping *mapping = allocation->keeper;
    mapping->memory->references++;
    *handle = (uintptr_t)mapping->memory->object.handle;
    return CUDA_SUCCESS;
}
