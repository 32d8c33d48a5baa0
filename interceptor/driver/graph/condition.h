// The condition of a conditional node is a word of pinned memory, whose address is its handle.
#pragma once

#include "../../common/common.h"

struct graph;

struct condition {
    LIST_ENTRY(condition) in_process;
    uint32_t *value;
    uint32_t initial;
    bool is_reset;             // At the start of each launch.
    bool is_taken;             // By a node.
    const struct graph *home;  // Null once that has gone.
    unsigned nodes;
};

CUresult condition_new(const struct graph *home, uint32_t initial, bool is_reset, uint64_t *handle);
// NULL for a handle that names none.
struct condition *condition_find(uint64_t handle);
bool conditions_exist(void);
// It lasts while its home does, or any node that names it.
void condition_free_if_unused(struct condition *condition);
void graph_release_conditions(const struct graph *graph);
