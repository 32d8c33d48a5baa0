// The program's buffer for one call. A routine and the function that tells its buffer's size share their
// code.
#pragma once

#include "../base/status.h"
#include "types.h"

enum { WORKSPACE_ALIGNMENT = 16 };

struct workspace {
    void *memory;
    size_t *size;  // Where a query's answer goes.
    size_t used;
    bool is_query;
};

#define BUFFER(buffer) (&(struct workspace){.memory = buffer})
#define QUERY(result) (&(struct workspace){.size = result, .is_query = true})
// For the preprocessing steps, which have nothing to prepare.
#define ONLY_CHECK QUERY(&(size_t){})

static inline void *workspace_take(struct workspace *workspace, size_t count, size_t size) {
    size_t offset = workspace->used;
    workspace->used += align_up(count * size, WORKSPACE_ALIGNMENT);
    return (void *)((uintptr_t)workspace->memory + offset);
}

static inline int workspace_settle(struct workspace *workspace) {
    size_t *bufferSize = workspace->size;
    uintptr_t buffer = (uintptr_t)workspace->memory;
    if (workspace->is_query) {
        EXPECT(bufferSize);
        // Never zero, since programs take a null allocation for a failure, and SpGEMM for another query.
        *bufferSize = MAX(workspace->used, WORKSPACE_ALIGNMENT);
    } else if (workspace->used && (!buffer || buffer % WORKSPACE_ALIGNMENT)) {
        say_invalid("a buffer of the size that it asked for, aligned to 16 bytes");
        return INVALID_VALUE;
    }
    return SUCCESS;
}

// Follows the last that is taken. A query ends here.
#define SETTLE(workspace)                                                                                    \
    do {                                                                                                     \
        TRY(workspace_settle(workspace));                                                                    \
        if ((workspace)->is_query)                                                                           \
            return SUCCESS;                                                                                  \
    } while (0)
