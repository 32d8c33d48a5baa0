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
