// Resources of the program's that graphs keep alive.
#pragma once

#include "../core/handle.h"

struct user_object {
    struct object object;
    CUhostFn destructor;
    void *data;
    uint64_t references;
};

// The references that one graph has to one object.
struct holding {
    LIST_ENTRY(holding) in_graph;
    CUuserObject object;
    uint64_t references;
};

LIST_HEAD(holdings, holding);

// It also checks a count of references that the caller wants to add or give up.
CUresult user_object_find(CUuserObject handle, unsigned count, struct user_object **object);
// The last reference runs the destructor, without the lock.
void user_object_release(CUuserObject handle, uint64_t count);

struct holding *holding_find(const struct holdings *holdings, CUuserObject handle);
// With `moves`, the references are the caller's own, and not new ones.
CUresult holdings_add(struct holdings *holdings, CUuserObject handle, unsigned count, bool moves);
CUresult holdings_share(struct holdings *to, const struct holdings *from);
void holdings_release(struct holdings *holdings);
