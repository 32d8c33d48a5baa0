// What a context provides to its kernels: the status record, the message buffer and the heap.
#pragma once

#include "abi.h"
#include "../../common/common.h"

enum { REMEMBERED_LAUNCHES = 256 };

struct context;

// Each part is allocated when a kernel first needs it.
struct services {
    uint32_t provided;  // NEEDS_ flags.
    CUdeviceptr block, heap, grid_workspace, pinned_ranges;
    uint64_t pinned_generation;  // Of the table that `pinned_ranges` is a copy of.
    struct status_record *status;
    struct message_ring *messages;
    uint64_t launch_count;
    CUkernel launched[REMEMBERED_LAUNCHES];  // By launch number, to name a kernel that stops.
};

CUresult services_provide(struct context *context, uint32_t needs);
CUresult services_provide_grid_workspace(struct context *context);
CUresult services_provide_pinned_ranges(struct context *context, size_t size);
void services_release(struct services *services);

void services_print_messages(struct services *services);
// The error for a kernel that has stopped itself, if one has. The second also tells the user why.
CUresult error_of_stop(const struct status_record *status);
CUresult services_explain_stop(struct services *services);
// Tells the user of a fault that ROCm has returned, which does not say whose it is.
void services_explain_fault(const struct services *services, CUresult error);
