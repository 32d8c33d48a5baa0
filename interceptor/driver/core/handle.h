// The handles that programs hold. A handle is a slot number and a generation, never an address, so that
// null, stale and foreign ones are recognised without being followed.
#pragma once

#include "../../common/common.h"

enum object_kind {
    KIND_CONTEXT = 1,
    KIND_STREAM,
    KIND_EVENT,
    KIND_LIBRARY,
    KIND_MODULE,
    KIND_KERNEL,
    KIND_FUNCTION,
    KIND_LINK,
    KIND_POOL,
    KIND_PHYSICAL_MEMORY,
    KIND_GRAPH,
    KIND_NODE,
    KIND_EXECUTABLE_GRAPH,
    KIND_USER_OBJECT,
    KIND_ARRAY,
    KIND_MIPMAPPED_ARRAY,
    KIND_TEXTURE_REFERENCE,
    KIND_SURFACE_REFERENCE,
};

// The first member of everything that has a handle.
struct object {
    void *handle;
    enum object_kind kind;
    unsigned pins;
    const char *name;  // For messages. Only a kernel has one.
};

// Allocates a zeroed object of `size` bytes with a handle, or gives NULL.
void *object_new(enum object_kind kind, size_t size);
// Withdraws the handle, waits for other threads' calls that use the object, and frees it.
void object_delete(struct object *object);

// The same steps apart, for objects that are inside others or have more to release.
CUresult handle_open(struct object *object, enum object_kind kind);
void handle_close(struct object *object);
void object_await_sole_use(struct object *object);

// The object behind a handle, or NULL. It may vanish when the lock is given up, unless it is pinned.
void *handle_find(const void *handle, enum object_kind kind);
CUresult object_pin(struct object *object);

// A handle looks like an aligned user-space pointer, for programs that pack or tag pointers.
enum { SLOT_SHIFT = 4, SLOT_BITS = 24 };

static inline uint32_t slot_of(const void *handle) {
    return (uintptr_t)handle >> SLOT_SHIFT & ((1u << SLOT_BITS) - 1);
}
