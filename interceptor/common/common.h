// Small tools that every file of the driver uses.
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "cuda_types.h"

#define DRIVER_VERSION 13000

// Lets other files reach a variable without the global offset table.
#define HIDDEN __attribute__((visibility("hidden")))

#define COUNT(array) (sizeof(array) / sizeof *(array))

// Returns the error of a step that failed.
#define TRY(step)                                                                                            \
    do {                                                                                                     \
        CUresult failure_ = (step);                                                                          \
        if (failure_)                                                                                        \
            return failure_;                                                                                 \
    } while (0)

#define REQUIRE_OR(condition, error) TRY((condition) ? CUDA_SUCCESS : (error))
#define REQUIRE(condition) REQUIRE_OR(condition, CUDA_ERROR_INVALID_VALUE)
#define REQUIRE_MEMORY(pointer) REQUIRE_OR(pointer, CUDA_ERROR_OUT_OF_MEMORY)

// Fills in a result that the caller may not want.
#define SET_OPTIONAL(pointer, value)                                                                         \
    do {                                                                                                     \
        if (pointer)                                                                                         \
            *(pointer) = (value);                                                                            \
    } while (0)

// A pointer that is freed when its scope ends.
#define SCOPED __attribute__((cleanup(free_pointer)))

static inline void free_pointer(void *pointer) {
    free(*(void **)pointer);
}

static inline void *duplicate(const void *data, size_t size) {
    void *copy = malloc(MAX(size, 1));
    return copy && size ? memcpy(copy, data, size) : copy;
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) / alignment * alignment;
}
