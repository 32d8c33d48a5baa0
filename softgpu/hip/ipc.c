// Sharing device memory between processes. An exported allocation moves into a memory file, which another
// process opens through the owner's descriptor.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "allocation.h"
#include "stream.h"

typedef struct {
    int owner, descriptor;
    u64 size, inode, unused[5];
} hipIpcMemHandle_t;

// It has room for the loads that may reach past the end.
static u64 file_size(u64 size) { return round_up(size, PAGE_BYTES); }

static void unmap_file(struct allocation *allocation) {
    munmap(allocation->bytes, file_size(allocation->size));
    close(allocation->descriptor);
}

// Takes the descriptor over.
static bool back_by_file(struct allocation *allocation, int descriptor, bool keep_contents) {
    u8 *bytes = mmap(NULL, file_size(allocation->size), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED) {
        close(descriptor);
        return false;
    }
    if (keep_contents)
        memcpy(bytes, allocation->bytes, allocation->size);
    struct region region;
    find_region(allocation->address, &region);
    unmap_region(allocation->address);
    allocation->bytes = region.bytes = bytes;
    map_region(region);
    allocation->descriptor = descriptor;
    allocation->release = unmap_file;
    return true;
}

static struct allocation *device_allocation_at(const void *pointer) {
    struct region region;
    struct allocation *allocation = find_region((u64)pointer, &region) ? region.owner : NULL;
    return allocation && allocation->kind == DEVICE_MEMORY ? allocation : NULL;
}

HIP_FUNCTION(hipMemGetAddressRange, (void **base, size_t *size, void *pointer), (base, size, pointer)) {
    struct allocation *allocation = device_allocation_at(pointer);
    REQUIRE(allocation && base && size, hipErrorInvalidValue);
    *base = (void *)allocation->address;
    *size = allocation->size;
    return hipSuccess;
}

HIP_FUNCTION(hipIpcGetMemHandle, (hipIpcMemHandle_t * handle, void *pointer), (handle, pointer)) {
    struct allocation *allocation = device_allocation_at(pointer);
    REQUIRE(handle && allocation, hipErrorInvalidValue);
    if (!allocation->release)
        wait_for_all_streams();
    REQUIRE(allocation = device_allocation_at(pointer), hipErrorInvalidValue);
    if (!allocation->release) {
        int descriptor = syscall(SYS_memfd_create, "redwarp-memory", 1 /* MFD_CLOEXEC */);
        bool is_sized = descriptor >= 0 && ftruncate(descriptor, file_size(allocation->size)) == 0;
        REQUIRE(is_sized && back_by_file(allocation, descriptor, true), hipErrorOutOfMemory);
    }
    struct stat file;
    fstat(allocation->descriptor, &file);
    *handle = (hipIpcMemHandle_t){getpid(), allocation->descriptor, allocation->size, file.st_ino};
    return hipSuccess;
}

HIP_FUNCTION(hipIpcOpenMemHandle, (void **pointer, hipIpcMemHandle_t handle, unsigned flags),
             (pointer, handle, flags)) {
    enum { LAZY_PEER_ACCESS = 1, INVALID_CONTEXT = 201 };
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle.owner, handle.descriptor);
    struct stat file;
    REQUIRE(pointer && flags == LAZY_PEER_ACCESS && stat(path, &file) == 0 && file.st_ino == handle.inode &&
                (u64)file.st_size == file_size(handle.size),
            hipErrorInvalidValue);
    REQUIRE(handle.owner != getpid(), (hipError_t)INVALID_CONTEXT);
    struct allocation *allocation = allocate_on_device(current_device(), DEVICE_MEMORY, handle.size);
    REQUIRE(allocation, hipErrorOutOfMemory);
    if (!back_by_file(allocation, open(path, O_RDWR | O_CLOEXEC), false)) {
        free_allocation(allocation);
        return hipErrorInvalidValue;
    }
    *pointer = (void *)allocation->address;
    return hipSuccess;
}

HIP_FUNCTION(hipIpcCloseMemHandle, (void *pointer), (pointer)) {
    wait_for_all_streams();
    struct allocation *allocation = device_allocation_at(pointer);
    REQUIRE(allocation && allocation->release, hipErrorInvalidValue);
    free_allocation(allocation);
    return hipSuccess;
}
