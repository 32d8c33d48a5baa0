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

// As on a card without XNACK, managed memory stays on the host.
HIP_FUNCTION(hipMallocManaged, (void **pointer, size_t size, unsigned flags), (pointer, size, flags)) {
    enum { ATTACH_GLOBAL = 1, ATTACH_HOST = 2 };
    REQUIRE(size && (flags == ATTACH_GLOBAL || flags == ATTACH_HOST), hipErrorInvalidValue);
    return allocate_pinned(pointer, size);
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
