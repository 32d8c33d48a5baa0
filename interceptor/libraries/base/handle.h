// What a program holds of a library: a pointer to a handle, or the number of an object.
#pragma once

#include <pthread.h>

#include "gpu.h"

// The start of a library's handle.
struct handle {
    uint32_t mark;  // Tells a live handle, and whose it is.
    CUcontext context;
    CUstream stream;
    void *workspace;  // The program's, if it has given one.
    size_t workspace_bytes;
};

// Makes a zeroed handle of `size` bytes that belongs to `context`. Null if there is no memory.
void *handle_create(uint32_t mark, size_t size, CUcontext context);
void handle_destroy(struct handle *handle);

static inline bool handle_is_live(const void *handle, uint32_t mark) {
    return handle && ((const struct handle *)handle)->mark == mark;
}

// Gives this thread the handle's context, if it has none. False if the handle is not live.
bool handle_attach(const void *handle, uint32_t mark);

// For these macros, the file defines Handle, HandleStatus, LIVE_HANDLE and the statuses.

// Makes `*handle` for this thread's context, or returns why not.
#define CREATE_HANDLE(handle)                                                                                \
    do {                                                                                                     \
        ENTER();                                                                                             \
        EXPECT(handle);                                                                                      \
        CUcontext context_;                                                                                  \
        REQUIRE_OR(!gpu_attach(NULL, &context_), NOT_INITIALIZED);                                           \
        REQUIRE_OR(*handle = handle_create(LIVE_HANDLE, sizeof **handle, context_), ALLOC_FAILED);           \
    } while (0)

#define STREAM_SETTER(name, Type, field)                                                                     \
    EXPORT HandleStatus name(Handle handle, Type stream) {                                                   \
        REQUIRE_OR(handle_is_live(handle, LIVE_HANDLE), NOT_INITIALIZED);                                    \
        handle->field = stream;                                                                              \
        return SUCCESS;                                                                                      \
    }
#define GETTER(name, Type, field)                                                                            \
    EXPORT HandleStatus name(Handle handle, Type *value) {                                                   \
        ENTER();                                                                                             \
        REQUIRE_OR(handle_is_live(handle, LIVE_HANDLE), NOT_INITIALIZED);                                    \
        EXPECT(value);                                                                                       \
        *value = handle->field;                                                                              \
        return SUCCESS;                                                                                      \
    }
#define SETTING(getter, setter, Type, field, most)                                                           \
    GETTER(getter, Type, field)                                                                              \
    EXPORT HandleStatus setter(Handle handle, Type value) {                                                  \
        ENTER();                                                                                             \
        REQUIRE_OR(handle_is_live(handle, LIVE_HANDLE), NOT_INITIALIZED);                                    \
        EXPECT(value >= 0 && value <= (most));                                                               \
        handle->field = value;                                                                               \
        return SUCCESS;                                                                                      \
    }

// Objects that are known by number. A number is never used twice, so a stale one is always refused.
struct numbered {
    pthread_mutex_t lock;
    void *tree;
    int last;
};
#define NO_NUMBERS {.lock = PTHREAD_MUTEX_INITIALIZER}

// Returns the object's number, or zero if none can be given.
int number_give(struct numbered *objects, void *object);
// Null if no object has that number.
void *number_find(struct numbered *objects, int number);
void number_withdraw(struct numbered *objects, int number);
