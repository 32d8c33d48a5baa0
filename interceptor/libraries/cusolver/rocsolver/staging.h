// The memory and the kernels that stand around a call of rocSOLVER's.
#pragma once

#include "../../base/scratch.h"
#include "../kernels/relay.h"
#include "calls.h"
#include "forwarding.h"

// CUDA_ERROR_NOT_SUPPORTED unless rocSOLVER serves the stream and suits the sizes.
CUresult consider(const struct offer *offer);

struct part {
    void *place;  // Of its pointer.
    size_t bytes;
};

// Gives each part its share of one allocation, and clears the first. Without the memory, LAPACK does the job.
CUresult take_parts(struct scratch *scratch, const struct part *parts, size_t count);
#define TAKE(...)                                                                                            \
    SCOPED_SCRATCH(scratch, .stream = offer->stream);                                                        \
    TRY(take_parts(&scratch, (struct part[]){__VA_ARGS__}, COUNT(((struct part[]){__VA_ARGS__}))))

// One of the kernels that take a `struct relay`, for the whole batch.
CUresult launch(const struct offer *offer, const char *name, int type, struct relay relay);
CUresult relay_pivots(const struct offer *offer, struct pivot_relay relay);

// What the job and its first operand say.
struct solver_call call_of(const struct offer *offer, enum solver_routine routine);
CUresult clear_info(const struct offer *offer);

static inline struct relay in_place(struct operand operand, int32_t *marks) {
    struct strided place = {operand.array.base, 1, operand.array.leading, operand.array.stride};
    return (struct relay){place, place, operand.rows, operand.columns, .marks = marks};
}
