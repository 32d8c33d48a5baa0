#include "staging.h"

static const char relay_ptx[] = {
#embed "relay.ptx" suffix(, 0)
};
static struct kernels kernels = {.ptx = relay_ptx};

enum { THREADS = 64, PART_ALIGNMENT = 256 };

CUresult consider(const struct offer *offer) {
    const struct operand *operands = offer->job->operands;
    // rocSOLVER counts in 32 bits, and lays a batch along one axis of a grid. Empty work stays with LAPACK.
    for (const struct operand *each = operands; each < operands + MOST_OPERANDS; each++) {
        double elements = (double)MAX(each->array.leading, each->rows) * each->columns;
        if (each->access && (!each->rows || !each->columns || elements > INT32_MAX || each->array.is_on_host))
            return CUDA_ERROR_NOT_SUPPORTED;
    }
    bool is_taken = offer->batches && offer->batches <= MOST_BLOCKS && rocsolver_serves(offer->stream);
    return is_taken ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult take_parts(struct scratch *scratch, const struct part *parts, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += align_up(parts[i].bytes, PART_ALIGNMENT);
    REQUIRE_OR(!scratch_take(scratch, bytes), CUDA_ERROR_NOT_SUPPORTED);
    char *next = scratch->memory;
    for (size_t i = 0; i < count; next += align_up(parts[i++].bytes, PART_ALIGNMENT))
        memcpy(parts[i].place, &next, sizeof next);
    return cuMemsetD8Async((CUdeviceptr)scratch->memory, 0, parts->bytes, scratch->stream);
}

CUresult launch(const struct offer *offer, const char *name, int type, struct relay relay) {
    struct extent grid = {divide_up(relay.rows, THREADS), relay.columns, relay.members = offer->batches};
    grid.x = relay.squares ? 1 : grid.x;
    return gpu_launch(&kernels, name, type, grid, (struct extent){THREADS}, &relay, offer->stream);
}

CUresult relay_pivots(const struct offer *offer, struct pivot_relay relay) {
    return gpu_launch(&kernels, "relay_pivots", R_32I, (struct extent){divide_up(relay.count, THREADS)},
                      (struct extent){THREADS}, &relay, offer->stream);
}

struct solver_call call_of(const struct offer *offer, enum solver_routine routine) {
    const struct job *job = offer->job;
    struct operand a = job->operands[0];
    return (struct solver_call){.routine = routine,
                                .type = a.array.type,
                                .m = a.rows,
                                .n = a.columns,
                                .batches = offer->batches,
                                .uplo = a.triangle ?: job->uplo,
                                .trans = job->trans,
                                .side = job->side,
                                .diag = job->diag,
                                .left_vectors = job->left_vectors,
                                .right_vectors = job->right_vectors,
                                .has_pointer_arrays = a.array.is_pointer_array,
                                .a = {a.array.base, a.array.leading},
                                .info = offer->call.info};
}

CUresult clear_info(const struct offer *offer) {
    size_t count = offer->job->shares_info ? 1 : offer->batches;
    return offer->call.info ? cuMemsetD32Async((CUdeviceptr)offer->call.info, 0, count, offer->stream)
                            : CUDA_SUCCESS;
}
