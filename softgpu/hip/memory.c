// HIP's functions that allocate, register and free memory.
#include <sys/mman.h>

#include "allocation.h"
#include "stream.h"

HIP_FUNCTION(hipMemGetInfo, (size_t *available, size_t *total), (available, total)) {
    if (available)
        *available = (settings.memory << 20) - current_device()->bytes_used;
    if (total)
        *total = settings.memory << 20;
    return hipSuccess;
}

HIP_FUNCTION(hipMalloc, (void **pointer, size_t size), (pointer, size)) {
    REQUIRE(pointer, hipErrorInvalidValue);
    struct allocation *allocation = size ? allocate_on_device(current_device(), DEVICE_MEMORY, size) : NULL;
    *pointer = allocation ? (void *)allocation->address : NULL;
    return allocation || !size ? hipSuccess : hipErrorOutOfMemory;
}

static hipError_t allocate_pinned(void **pointer, size_t size) {
    REQUIRE(pointer, hipErrorInvalidValue);
    *pointer = NULL;
    REQUIRE(size, hipSuccess);
    REQUIRE(size <= MAX_BYTES, hipErrorOutOfMemory);
    // The page more keeps the next allocation out of an overrun's reach.
    u8 *bytes = mmap(NULL, size + PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(bytes != MAP_FAILED, hipErrorOutOfMemory);
    publish_allocation((struct allocation){PINNED_MEMORY, current_device(), (u64)bytes, size, bytes});
    *pointer = bytes;
    return hipSuccess;
}

HIP_FUNCTION(hipHostMalloc, (void **pointer, size_t size, unsigned flags), (pointer, size, flags)) {
    unsigned coherent_and_not = 0x40000000 | 0x80000000;
    REQUIRE((flags & coherent_and_not) != coherent_and_not, hipErrorInvalidValue);
    return allocate_pinned(pointer, size);
}

HIP_FUNCTION(hipMallocManaged, (void **pointer, size_t size, unsigned flags), (pointer, size, flags)) {
    enum { ATTACH_GLOBAL = 1, ATTACH_HOST = 2 };
    REQUIRE(size && (flags == ATTACH_GLOBAL || flags == ATTACH_HOST), hipErrorInvalidValue);
    TRY(allocate_pinned(pointer, size));
    allocation_at(*pointer)->is_managed = true;
    return hipSuccess;
}

// Any pointer into an allocation frees it, once all work is done.
static hipError_t free_pointer(void *pointer) {
    REQUIRE(pointer, hipSuccess);
    wait_for_all_streams();
    struct allocation *allocation = allocation_at(pointer);
    REQUIRE(allocation && (allocation->kind == DEVICE_MEMORY || allocation->kind == PINNED_MEMORY),
            hipErrorInvalidValue);
    free_allocation(allocation);
    return hipSuccess;
}

HIP_FUNCTION(hipFree, (void *pointer), (pointer)) { return free_pointer(pointer); }

HIP_FUNCTION(hipHostFree, (void *pointer), (pointer)) { return free_pointer(pointer); }

// The GPU sees registered memory at an address of its own.
HIP_FUNCTION(hipHostRegister, (void *pointer, size_t size, unsigned flags), (pointer, size, flags)) {
    u64 offset_in_page = (u64)pointer % PAGE_BYTES;
    REQUIRE(pointer && size && size <= MAX_BYTES && flags < 16, hipErrorInvalidValue);
    bool is_mapped = msync((u8 *)pointer - offset_in_page, offset_in_page + size, MS_ASYNC) == 0;
    REQUIRE(is_mapped, hipErrorInvalidValue);
    struct allocation draft = {REGISTERED_MEMORY, current_device(), .size = size, .bytes = pointer};
    REQUIRE(give_address(&draft, offset_in_page), hipErrorOutOfMemory);
    publish_allocation(draft);
    return hipSuccess;
}

HIP_FUNCTION(hipHostUnregister, (void *pointer), (pointer)) {
    REQUIRE(pointer, hipErrorInvalidValue);
    wait_for_all_streams();
    struct allocation *registration = registration_at(pointer);
    REQUIRE(registration, hipErrorHostMemoryNotRegistered);
    free_allocation(registration);
    return hipSuccess;
}

HIP_FUNCTION(hipHostGetDevicePointer, (void **device_pointer, void *pointer, unsigned flags),
             (device_pointer, pointer, flags)) {
    struct allocation *registration = registration_at(pointer);
    REQUIRE(device_pointer && (registration || allocation_at(pointer)), hipErrorInvalidValue);
    (void)flags;
    *device_pointer =
        registration ? (u8 *)registration->address + ((u8 *)pointer - registration->bytes) : pointer;
    return hipSuccess;
}

// Hints about managed memory. Its bytes never move here, so the hints are kept, for a whole allocation.
enum { HOST = -1, NOWHERE = -2 };
enum { SET_PREFERRED_LOCATION = 3, UNSET_PREFERRED_LOCATION = 4, LAST_ADVICE = 6 };
enum { PREFERRED_LOCATION = 2, LAST_PREFETCH_LOCATION = 4 };

static hipError_t find_managed(const void *pointer, size_t size, int place, struct allocation **found) {
    struct allocation *allocation = *found = allocation_at(pointer);
    REQUIRE(allocation && allocation->is_managed && size, hipErrorInvalidValue);
    REQUIRE(size <= allocation->address + allocation->size - (u64)pointer, hipErrorInvalidValue);
    return place == HOST || device_numbered(place) ? hipSuccess : hipErrorInvalidDevice;
}

HIP_FUNCTION(hipMemPrefetchAsync, (const void *pointer, size_t size, int place, struct stream *stream),
             (pointer, size, place, stream)) {
    struct allocation *allocation;
    TRY(find_stream(&stream));
    TRY(find_managed(pointer, size, place, &allocation));
    allocation->prefetched = place - NOWHERE;
    return hipSuccess;
}

HIP_FUNCTION(hipMemAdvise, (const void *pointer, size_t size, int advice, int place),
             (pointer, size, advice, place)) {
    struct allocation *allocation;
    REQUIRE(advice >= 1 && advice <= LAST_ADVICE, hipErrorInvalidValue);
    TRY(find_managed(pointer, size, place, &allocation));
    if (advice == SET_PREFERRED_LOCATION || advice == UNSET_PREFERRED_LOCATION)
        allocation->preferred = advice == SET_PREFERRED_LOCATION ? place - NOWHERE : 0;
    return hipSuccess;
}

HIP_FUNCTION(hipMemRangeGetAttribute,
             (int *value, size_t value_size, int attribute, const void *pointer, size_t size),
             (value, value_size, attribute, pointer, size)) {
    struct allocation *allocation;
    REQUIRE(value && value_size == sizeof *value, hipErrorInvalidValue);
    REQUIRE(attribute == PREFERRED_LOCATION || attribute == LAST_PREFETCH_LOCATION, hipErrorInvalidValue);
    TRY(find_managed(pointer, size, HOST, &allocation));
    *value = NOWHERE + (attribute == PREFERRED_LOCATION ? allocation->preferred : allocation->prefetched);
    return hipSuccess;
}
