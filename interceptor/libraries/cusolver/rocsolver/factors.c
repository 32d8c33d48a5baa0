// The routines that rocSOLVER does in place, with no wait.
#include "staging.h"

// For the routines to which rocSOLVER gives no `info`.
static CUresult call_infallibly(const struct offer *offer, struct solver_call call) {
    TRY(consider(offer));
    return rocsolver_call(offer->stream, call) ?: clear_info(offer);
}

// rocSOLVER insists on a place for its `info`.
static CUresult call_fallibly(const struct offer *offer, struct solver_call call) {
    TRY(consider(offer));
    if (call.info)
        return rocsolver_call(offer->stream, call);
    TAKE({&call.info, offer->batches * sizeof(int)});
    return rocsolver_call(offer->stream, call);
}

// rocSOLVER multiplies by a pivot's reciprocal. A column's scale changes only that column of U.
static CUresult factor_in_range(const struct offer *offer, struct solver_call call, int32_t *marks) {
    struct relay scale = in_place(offer->job->operands[0], marks);
    scale.by_columns = scale.is_never_squared = true, scale.scaling = INTO_RANGE;
    TRY(launch(offer, "mark", call.type, scale));
    TRY(launch(offer, "relay", call.type, scale));
    CUresult result = rocsolver_call(offer->stream, call);
    scale.scaling = BACK, scale.triangle = result ? 0 : 'U';
    return launch(offer, "relay", call.type, scale) ?: result;
}

CUresult forward_getrf(const struct offer *offer) {
    TRY(consider(offer));
    struct operand pivots = offer->job->operands[1];
    struct solver_call call = call_of(offer, pivots.access ? LU : LU_WITHOUT_PIVOTS);
    int32_t *marks;
    TAKE({&marks, call.n * sizeof *marks}, {&call.info, sizeof(int64_t)},
         {&call.vector, pivots.rows * sizeof(int64_t)});
    TRY(factor_in_range(offer, call, marks));
    if (pivots.access)
        TRY(relay_pivots(offer, (struct pivot_relay){call.vector, pivots.array.base, pivots.rows, call.m,
                                                     marks, true, pivots.array.type == R_64I}));
    // The low half of a wide `info` comes first.
    return offer->call.info ? cuMemcpyAsync((CUdeviceptr)offer->call.info, (CUdeviceptr)call.info,
                                            sizeof(int), offer->stream)
                            : CUDA_SUCCESS;
}

CUresult forward_getrs(const struct offer *offer) {
    TRY(consider(offer));
    struct solver_call call = call_of(offer, LU_SOLVE);
    struct operand pivots = offer->job->operands[1], b = offer->job->operands[2];
    int32_t *mark;
    TAKE({&mark, sizeof *mark}, {&call.vector, call.n * sizeof(int32_t)});
    TRY(relay_pivots(offer, (struct pivot_relay){pivots.array.base, call.vector, call.n, call.n, mark,
                                                 .from_is_wide = pivots.array.type == R_64I}));
    call.k = b.columns, call.b = (struct block){b.array.base, b.array.leading};
    TRY(rocsolver_call(offer->stream, call));
    struct relay verdict = in_place(b, mark);
    verdict.info = offer->call.info, verdict.failed_info = -position_of(offer->call, "pivots");
    return launch(offer, "relay", call.type, verdict);
}

CUresult forward_potrf(const struct offer *offer) {
    return call_fallibly(offer, call_of(offer, CHOLESKY));
}

CUresult forward_potrs(const struct offer *offer) {
    struct solver_call call = call_of(offer, CHOLESKY_SOLVE);
    struct operand b = offer->job->operands[1];
    call.k = b.columns, call.b = (struct block){b.array.base, b.array.leading};
    return call_infallibly(offer, call);
}

CUresult forward_potri(const struct offer *offer) {
    return call_fallibly(offer, call_of(offer, CHOLESKY_INVERSE));
}

CUresult forward_trtri(const struct offer *offer) {
    return call_fallibly(offer, call_of(offer, TRIANGULAR_INVERSE));
}

static CUresult copy_operand(const struct offer *offer, struct operand operand, void *copy, int32_t *mark) {
    struct relay relay = in_place(operand, mark);
    relay.to = (struct strided){copy, 1, operand.rows};
    return launch(offer, "relay", operand.array.type, relay);
}

// rocSOLVER changes the reflections while it uses them, and other streams may read them. So it gets copies.
static CUresult call_with_reflections(const struct offer *offer, struct solver_call call) {
    TRY(consider(offer));
    struct operand a = offer->job->operands[0], tau = offer->job->operands[1];
    size_t size = facts_of(call.type).size, vector_bytes = a.access == READ ? a.rows * a.columns * size : 0;
    int32_t *mark;
    void *vectors;
    TAKE({&mark, sizeof *mark}, {&call.vector, tau.rows * size}, {&vectors, vector_bytes});
    call.k = tau.rows;
    TRY(copy_operand(offer, tau, call.vector, mark));
    if (vector_bytes) {
        TRY(copy_operand(offer, a, vectors, mark));
        call.a = (struct block){vectors, a.rows};
    }
    return call_infallibly(offer, call);
}

CUresult forward_orgqr(const struct offer *offer) {
    return call_with_reflections(offer, call_of(offer, FORM_Q));
}

CUresult forward_ormqr(const struct offer *offer) {
    struct solver_call call = call_of(offer, APPLY_Q);
    struct operand c = offer->job->operands[2];
    call.m = c.rows, call.n = c.columns, call.b = (struct block){c.array.base, c.array.leading};
    return call_with_reflections(offer, call);
}
