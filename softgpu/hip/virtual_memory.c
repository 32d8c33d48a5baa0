// Address ranges that the program reserves, and physical memory that it maps into them.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "allocation.h"
#include "stream.h"

enum { LOCATION_DEVICE = 1, ALLOCATION_PINNED = 1 };
enum { ACCESS_NONE = 0, ACCESS_READ = 1, ACCESS_READ_WRITE = 3 };

struct location {
    int type, id;
};

struct allocation_properties {
    int type, handle_type;
    struct location location;
};

struct access_description {
    struct location location;
    int flags;
};

struct physical {
    struct device *device;
    u8 *bytes; // a shared mapping, which mremap can show again elsewhere
    u64 size;
    unsigned references;
};

struct mapping {
    u64 address, size;
    struct physical *physical;
    struct mapping *next;
};

// The host keeps a range's bytes in a shadow of the same shape, so that neighbours stay neighbours.
struct reservation {
    u64 address, size;
    u8 *block, *shadow;
    u64 block_size;
    struct mapping *mappings;
    struct reservation *next;
};

static struct reservation *reservations;

static void *reserve(void *fixed, u64 size) {
    return mmap(fixed, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (fixed ? MAP_FIXED : 0),
                -1, 0);
}

static bool is_whole_pages(u64 size) { return size && size % PAGE_BYTES == 0; }

static struct reservation **reservation_holding(void *pointer, u64 size) {
    struct reservation **link = &reservations;
    while (*link && (size > (*link)->size || (u64)pointer - (*link)->address > (*link)->size - size))
        link = &(*link)->next;
    return link;
}

static u8 *shadow_of(const struct reservation *reservation, u64 address) {
    return reservation->shadow + (address - reservation->address);
}

static bool lies_within(const struct mapping *mapping, void *pointer, u64 size) {
    return mapping->address >= (u64)pointer && mapping->address + mapping->size <= (u64)pointer + size;
}

// The reservation in which whole mappings cover just this range, or null.
static struct reservation *fully_mapped(void *pointer, u64 size) {
    struct reservation *reservation = *reservation_holding(pointer, size);
    u64 covered = 0;
    for (struct mapping *mapping = reservation ? reservation->mappings : NULL; mapping;
         mapping = mapping->next)
        covered += lies_within(mapping, pointer, size) ? mapping->size : 0;
    return size && covered == size ? reservation : NULL;
}

static void release_physical(struct physical *physical) {
    if (--physical->references == 0) {
        munmap(physical->bytes, physical->size);
        physical->device->bytes_used -= physical->size;
        free(physical);
    }
}

HIP_FUNCTION(hipMemGetAllocationGranularity,
             (size_t *granularity, const struct allocation_properties *properties, int option),
             (granularity, properties, option)) {
    REQUIRE(granularity && properties && (unsigned)option < 2, hipErrorInvalidValue);
    *granularity = PAGE_BYTES;
    return hipSuccess;
}

HIP_FUNCTION(hipMemAddressReserve, (void **pointer, size_t size, size_t alignment, void *hint, u64 flags),
             (pointer, size, alignment, hint, flags)) {
    (void)hint; // which HIP is free to ignore
    REQUIRE(pointer && is_whole_pages(size) && !flags && !(alignment & (alignment - 1)),
            hipErrorInvalidValue);
    alignment = MAX(alignment, PAGE_BYTES);
    REQUIRE((size | alignment) < 1ull << 46, hipErrorOutOfMemory);
    u64 block_size = 2 * size + alignment;
    u8 *block = reserve(NULL, block_size);
    REQUIRE(block != MAP_FAILED, hipErrorOutOfMemory);
    u64 address = round_up((u64)block, alignment);
    struct reservation *reservation = allocate(sizeof *reservation);
    *reservation =
        (struct reservation){address, size, block, block + alignment + size, block_size, NULL, reservations};
    reservations = reservation;
    *pointer = (void *)address;
    return hipSuccess;
}

HIP_FUNCTION(hipMemAddressFree, (void *pointer, size_t size), (pointer, size)) {
    struct reservation **link = reservation_holding(pointer, size), *reservation = *link;
    REQUIRE(reservation && reservation->size == size && !reservation->mappings, hipErrorInvalidValue);
    *link = reservation->next;
    munmap(reservation->block, reservation->block_size);
    free(reservation);
    return hipSuccess;
}

HIP_FUNCTION(hipMemCreate,
             (struct physical * *handle, size_t size, const struct allocation_properties *properties,
              u64 flags),
             (handle, size, properties, flags)) {
    REQUIRE(handle && is_whole_pages(size) && properties && !flags, hipErrorInvalidValue);
    REQUIRE(properties->type == ALLOCATION_PINNED && properties->location.type == LOCATION_DEVICE,
            hipErrorInvalidValue);
    struct device *device = device_numbered(properties->location.id);
    REQUIRE(device, hipErrorInvalidDevice);
    REQUIRE(charge_device(device, size), hipErrorOutOfMemory);
    u8 *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) {
        device->bytes_used -= size;
        return hipErrorOutOfMemory;
    }
    *handle = allocate(sizeof **handle);
    **handle = (struct physical){device, bytes, size, .references = 1};
    add_handle(HANDLE_PHYSICAL, *handle);
    return hipSuccess;
}

HIP_FUNCTION(hipMemRelease, (struct physical * physical), (physical)) {
    REQUIRE(is_handle(HANDLE_PHYSICAL, physical), hipErrorInvalidValue);
    remove_handle(HANDLE_PHYSICAL, physical);
    release_physical(physical);
    return hipSuccess;
}

HIP_FUNCTION(hipMemMap, (void *pointer, size_t size, size_t offset, struct physical *physical, u64 flags),
             (pointer, size, offset, physical, flags)) {
    struct reservation *reservation = *reservation_holding(pointer, size);
    u64 address = (u64)pointer;
    REQUIRE(reservation && is_whole_pages(address) && is_whole_pages(size) && !offset && !flags,
            hipErrorInvalidValue);
    REQUIRE(is_handle(HANDLE_PHYSICAL, physical) && size <= physical->size, hipErrorInvalidValue);
    for (struct mapping *other = reservation->mappings; other; other = other->next)
        REQUIRE(other->address + other->size <= address || address + size <= other->address,
                hipErrorInvalidValue);
    void *shown =
        mremap(physical->bytes, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, shadow_of(reservation, address));
    REQUIRE(shown != MAP_FAILED, hipErrorOutOfMemory);
    struct mapping *mapping = allocate(sizeof *mapping);
    *mapping = (struct mapping){address, size, physical, reservation->mappings};
    reservation->mappings = mapping;
    physical->references++;
    return hipSuccess;
}

HIP_FUNCTION(hipMemSetAccess,
             (void *pointer, size_t size, const struct access_description *wanted, size_t count),
             (pointer, size, wanted, count)) {
    struct reservation *reservation = fully_mapped(pointer, size);
    REQUIRE(reservation && wanted && count, hipErrorInvalidValue);
    // The devices share their address space, so each gets the widest access that any asks for.
    int access = ACCESS_NONE;
    for (size_t i = 0; i < count; i++) {
        REQUIRE(device_numbered(wanted[i].location.id), hipErrorInvalidValue);
        access |= wanted[i].flags;
    }
    for (struct mapping *mapping = reservation->mappings; mapping; mapping = mapping->next) {
        if (!lies_within(mapping, pointer, size))
            continue;
        if (access == ACCESS_NONE)
            unmap_region(mapping->address);
        else
            map_region((struct region){
                .start = mapping->address,
                .size = mapping->size,
                .bytes = shadow_of(reservation, mapping->address),
                .read_only = access == ACCESS_READ,
            });
    }
    return hipSuccess;
}

HIP_FUNCTION(hipMemUnmap, (void *pointer, size_t size), (pointer, size)) {
    wait_for_all_streams();
    struct reservation *reservation = fully_mapped(pointer, size);
    REQUIRE(reservation, hipErrorInvalidValue);
    for (struct mapping **link = &reservation->mappings; *link;) {
        struct mapping *mapping = *link;
        if (!lies_within(mapping, pointer, size)) {
            link = &mapping->next;
            continue;
        }
        *link = mapping->next;
        unmap_region(mapping->address);
        reserve(shadow_of(reservation, mapping->address), mapping->size);
        release_physical(mapping->physical);
        free(mapping);
    }
    return hipSuccess;
}
