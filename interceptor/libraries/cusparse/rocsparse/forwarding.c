#include "forwarding.h"

#include "../../base/rocm.h"
#include "../../base/scratch.h"
#include "api.h"

static struct {
#define X(name, parameters) int(*name) parameters;
    ROCSPARSE_FUNCTIONS(X)
#undef X
} rocsparse;

#define X(name, parameters) {"rocsparse_" #name, &rocsparse.name},
static const struct rocm_function functions[] = {ROCSPARSE_FUNCTIONS(X)};

static int create_handle(void **handle, void *stream) {
    return rocsparse.create_handle(handle) ?: rocsparse.set_stream(*handle, stream);
}

static int destroy_handle(void *handle) {
    return rocsparse.destroy_handle(handle);
}

// Before ROCm 6, its products had no stages.
static struct rocm_library library = {.name = "rocSPARSE",
                                      .stem = "rocsparse",
                                      .oldest_major = 1,
                                      ROCM_FUNCTIONS(functions),
                                      .embeds_kernels = true,
                                      .create_handle = create_handle,
                                      .destroy_handle = destroy_handle};

struct sparse_call {
    struct rocm_call call;
    struct product p;
    int type;  // rocSPARSE's, of all three operands.
    void *buffer;
    size_t buffer_bytes;
};

struct descriptors {
    void *a, *b, *c;
    bool are_vectors;
};

static void release(struct descriptors *made) {
    int (*destroy)(void *) =
        made->are_vectors ? rocsparse.destroy_dnvec_descr : rocsparse.destroy_dnmat_descr;
    if (made->a)
        rocsparse.destroy_spmat_descr(made->a);
    if (made->b)
        destroy(made->b);
    if (made->c)
        destroy(made->c);
}

static bool is_vector(struct dense x) {
    return x.n == 1 && x.row_step == 1 && x.batches == 1 && !x.conjugate;
}

static int describe_dense(struct dense x, int type, bool as_vector, void **made) {
    if (as_vector)
        return rocsparse.create_dnvec_descr(made, x.m, x.values, type);
    // rocSPARSE conjugates only as it transposes.
    x = x.conjugate ? transposed(x) : x;
    bool by_columns = x.row_step == 1 && x.column_step >= x.m;
    TRY(rocsparse.create_dnmat_descr(made, x.m, x.n, by_columns ? x.column_step : x.row_step, x.values, type,
                                     by_columns ? ROCSPARSE_BY_COLUMNS : ROCSPARSE_BY_ROWS));
    return x.batches > 1 ? rocsparse.dnmat_set_strided_batch(*made, x.batches, x.batch_step) : 0;
}

static int index_type(struct indices indices) {
    return indices.is_wide ? ROCSPARSE_WIDE_INDICES : ROCSPARSE_NARROW_INDICES;
}

static int describe(const struct sparse_call *call, struct descriptors *made) {
    struct sparse a = call->p.a;
    made->are_vectors = is_vector(call->p.b) && is_vector(call->p.c);
    TRY(rocsparse.create_csr_descr(&made->a, a.m, a.n, a.entries, a.offsets.data, a.columns.data, a.values,
                                   index_type(a.offsets), index_type(a.columns), a.offsets.base, call->type));
    if (a.batches > 1)
        TRY(rocsparse.csr_set_strided_batch(made->a, a.batches, a.offsets.batch_step, a.batch_step));
    return describe_dense(call->p.b, call->type, made->are_vectors, &made->b)
               ?: describe_dense(call->p.c, call->type, made->are_vectors, &made->c);
}

union number {
    float singles[2];
    double doubles[2];
};

static const void *place_of(struct scalar scalar, union number *room) {
    *room = facts_of(scalar.type).real == R_32F ? (union number){.singles = {scalar.real, scalar.imaginary}}
                                                : (union number){.doubles = {scalar.real, scalar.imaginary}};
    return scalar.pointer ?: room;
}

// These algorithms need no analysis, which would wait for the stream, and their results repeat.
static int run_stages(const struct sparse_call *call, void *handle, int first, int last, size_t *bytes) {
    __attribute__((cleanup(release))) struct descriptors made = {};
    union number rooms[2];
    const void *alpha = place_of(call->p.alpha, &rooms[0]), *beta = place_of(call->p.beta, &rooms[1]);
    int b_operation = call->p.b.conjugate ? ROCSPARSE_CONJUGATE_TRANSPOSE : ROCSPARSE_NONE;
    TRY(describe(call, &made));
    TRY(rocsparse.set_pointer_mode(
        handle, call->p.alpha.pointer ? ROCSPARSE_DEVICE_POINTERS : ROCSPARSE_HOST_POINTERS));
#define OPERANDS(algorithm)                                                                                  \
    alpha, made.a, made.b, beta, made.c, call->type, algorithm, stage, bytes, call->buffer
    for (int stage = first; stage <= last; stage++)
        TRY(made.are_vectors
                ? rocsparse.spmv(handle, ROCSPARSE_NONE, OPERANDS(ROCSPARSE_SPMV_ROW_SPLIT))
                : rocsparse.spmm(handle, ROCSPARSE_NONE, b_operation, OPERANDS(ROCSPARSE_SPMM_ROW_SPLIT)));
    return 0;
}

static int measure(void *question, void *handle) {
    struct sparse_call *call = question;
    return run_stages(call, handle, ROCSPARSE_BUFFER_SIZE, ROCSPARSE_BUFFER_SIZE, &call->buffer_bytes);
}

static int perform(const struct rocm_call *work, void *handle, void *) {
    const struct sparse_call *call = (const struct sparse_call *)work;
    return run_stages(call, handle, ROCSPARSE_PREPROCESS, ROCSPARSE_COMPUTE, &(size_t){call->buffer_bytes});
}

static bool has_an_order(struct dense x) {
    return (x.row_step == 1 && x.column_step >= x.m) || (x.column_step == 1 && x.row_step >= x.n);
}

// Whether it is a plain CSR matrix that is not empty, times dense ones of its own type.
static bool suits(const struct product *p) {
    struct sparse a = p->a;
    bool batch_fits = a.batches == 1 || a.columns.batch_step == a.batch_step;
    return a.offsets.data && !a.is_transposed && !a.conjugate && a.block_height * a.block_width == 1 &&
           a.offsets.is_wide >= a.columns.is_wide && a.entries && p->c.n && p->b.type == a.type &&
           p->c.type == a.type && has_an_order(p->b) && has_an_order(p->c) && batch_fits &&
           p->c.batches == MAX(a.batches, p->b.batches) && p->c.batches <= MOST_BLOCKS &&
           p->c.n <= MOST_BLOCKS;
}

CUresult rocsparse_multiply(CUstream stream, const struct product *product) {
    static const int types[] = {
        [R_32F] = ROCSPARSE_F32, [R_64F] = ROCSPARSE_F64, [C_32F] = ROCSPARSE_C32, [C_64F] = ROCSPARSE_C64};
    struct sparse_call call = {{.library = &library, .subject = "a product", .perform = perform}, *product};
    call.type = (unsigned)product->a.type < COUNT(types) ? types[product->a.type] : 0;
    SCOPED_SCRATCH(buffer, .stream = stream);
    REQUIRE_OR(call.type && suits(product) && rocm_plan(&library, stream, measure, &call) &&
                   !scratch_take(&buffer, call.buffer_bytes),
               CUDA_ERROR_NOT_SUPPORTED);
    call.buffer = buffer.memory;
    return rocm_call(stream, &call.call, sizeof call);
}
