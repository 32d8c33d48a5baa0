// QR, eigenproblems and singular values, which all begin with Householder's reflections.
//
// rocSOLVER's reflection is not unitary if the squares of its column are subnormal, as they become in a
// matrix of ones. So it works on a copy, and we wait and check its results. LAPACK takes what fails, and all
// captures.
#include "staging.h"

// What the device tells the host, in one block that starts cleared.
struct evidence {
    double *squares;  // Of the columns of each matrix that is examined, one after another.
    int32_t *marks, *infos;
    size_t square_count, bytes;
};

static struct evidence plan_evidence(const struct offer *offer, size_t columns, size_t marks) {
    size_t squares = columns * offer->batches;
    return (struct evidence){
        .square_count = squares,
        .bytes = squares * sizeof(double) + (marks + 1) * offer->batches * sizeof(int32_t)};
}

static struct evidence placed(struct evidence evidence, const struct offer *offer, void *memory) {
    evidence.squares = memory;
    evidence.infos = (int32_t *)(evidence.squares + evidence.square_count);
    evidence.marks = evidence.infos + offer->batches;
    return evidence;
}

// The caller frees `found->squares`.
static CUresult read_evidence(const struct offer *offer, struct evidence evidence, struct evidence *found) {
    void *memory = malloc(evidence.bytes);
    REQUIRE_OR(memory, CUDA_ERROR_NOT_SUPPORTED);
    *found = placed(evidence, offer, memory);
    return cuMemcpyDtoHAsync_v2(memory, (CUdeviceptr)evidence.squares, evidence.bytes, offer->stream)
               ?: cuStreamSynchronize(offer->stream);
}

static struct block packed(int rows, int columns) {
    return (struct block){.leading = MAX(rows, 1), .stride = (int64_t)rows * columns};
}

static struct strided strided_of(struct block block) {
    return (struct strided){block.data, 1, block.leading, block.stride};
}

static CUresult copy_into_range(const struct offer *offer, const struct solver_call *call, int32_t *marks) {
    struct relay copy = in_place(offer->job->operands[0], marks);
    copy.to = strided_of(call->a), copy.triangle = call->uplo, copy.scaling = INTO_RANGE;
    copy.by_columns = call->routine == QR;
    return launch(offer, "mark", call->type, copy) ?: launch(offer, "relay", call->type, copy);
}

static bool is_single(int type) {
    return facts_of(type).real == R_32F;
}

// A column's scale changes only that column of R, whose diagonal holds the norms that the reflections found.
CUresult forward_geqrf(const struct offer *offer) {
    REQUIRE_OR(!offer->is_captured && !consider(offer), CUDA_ERROR_NOT_SUPPORTED);
    struct solver_call call = call_of(offer, QR);
    int k = MIN(call.m, call.n);
    SCOPED struct evidence found = {};
    struct evidence evidence = plan_evidence(offer, k, call.n);
    call.a = packed(call.m, call.n), call.vector = offer->job->operands[1].array.base;
    TAKE({&evidence.squares, evidence.bytes}, {&call.a.data, call.a.stride * facts_of(call.type).size});
    evidence = placed(evidence, offer, evidence.squares);
    TRY(copy_into_range(offer, &call, evidence.marks));
    TRY(rocsolver_call(offer->stream, call));
    struct relay diagonal = {
        {call.a.data, 1, call.m + 1L}, .rows = 1, .columns = k, .squares = evidence.squares};
    TRY(launch(offer, "squares", call.type, diagonal));
    TRY(read_evidence(offer, evidence, &found));
    double least = is_single(call.type) ? FLT_MIN / FLT_EPSILON : DBL_MIN / DBL_EPSILON;
    for (int j = 0; j < k; j++)
        REQUIRE_OR(!found.squares[j] || found.squares[j] >= least, CUDA_ERROR_NOT_SUPPORTED);
    struct relay all = in_place(offer->job->operands[0], evidence.marks), r = all;
    all.from = strided_of(call.a), all.by_columns = r.by_columns = true;
    r.triangle = 'U', r.scaling = BACK;
    return launch(offer, "relay", call.type, all) ?: launch(offer, "relay", call.type, r) ?: clear_info(offer);
}

// Spectra

// Some of rocSOLVER's results, and the program's operand for the first of them.
struct result {
    struct strided place;
    int rows, columns;
    bool conjugates;
    struct operand operand;
    int64_t first;  // Its first value or column.
};

struct spectrum {
    struct result values, vectors[2];
};

// The values keep the matrix's norm, and each vector has the norm one.
static bool is_sound(const struct solver_call *call, const struct spectrum *s, struct evidence found) {
    double epsilon = is_single(call->type) ? FLT_EPSILON : DBL_EPSILON;
    double tolerance = epsilon * (32 + MIN(call->m, call->n) + __builtin_sqrt(MAX(call->m, call->n)));
    int not_finite = 2 * (is_single(call->type) ? FLT_MAX_EXP : DBL_MAX_EXP) - 1;
    const double *values = found.squares + (size_t)call->batches * call->n, *vectors = values + call->batches;
    for (int member = 0; member < call->batches; member++) {
        long double norm = 0;
        for (int j = 0; j < call->n; j++)
            norm += found.squares[(size_t)member * call->n + j];
        if (found.infos[member] || found.marks[member] >= not_finite ||
            !(fabs(values[member] - (double)norm) <= tolerance * norm))
            return false;
    }
    for (size_t j = 0; j < (size_t)call->batches * (s->vectors[0].columns + s->vectors[1].columns); j++)
        if (!(fabs(vectors[j] - 1) <= tolerance))
            return false;
    return true;
}

static CUresult sum_squares(const struct offer *offer, int type, struct result of, char triangle,
                            double **next) {
    struct relay sums = {of.place, .rows = of.rows, .columns = of.columns, .squares = *next,
                         .triangle = triangle};
    *next += of.columns * offer->batches;
    return of.columns ? launch(offer, "squares", type, sums) : CUDA_SUCCESS;
}

static CUresult deliver(const struct offer *offer, struct result result, int32_t *marks) {
    struct array array = result.operand.array;
    struct relay relay = in_place(result.operand, marks);
    int64_t skipped = result.first * (array.is_vector ? 1 : result.place.column_step);
    relay.from = result.place,
    relay.from.data = (char *)relay.from.data + skipped * facts_of(array.type).size;
    relay.conjugates = result.conjugates, relay.scaling = array.is_vector ? BACK : UNSCALED;
    return result.operand.access & WRITTEN ? launch(offer, "relay", array.type, relay) : CUDA_SUCCESS;
}

// `describe` tells where the results are, once the call has its memory.
static CUresult find_spectrum(const struct offer *offer, struct solver_call call,
                              struct spectrum (*describe)(const struct job *, const struct solver_call *)) {
    REQUIRE_OR(!offer->is_captured && !consider(offer), CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE_OR(!offer->job->jacobi || !keep_on_host(offer->call, *offer->job), CUDA_ERROR_NOT_SUPPORTED);
    int real = facts_of(call.type).real;
    size_t size = offer->batches * facts_of(call.type).size;
    size_t value_bytes = offer->batches * call.k * facts_of(real).size;
    struct spectrum s = describe(offer->job, &call);
    SCOPED struct evidence found = {};
    struct evidence evidence =
        plan_evidence(offer, call.n + 1L + s.vectors[0].columns + s.vectors[1].columns, 1);
    TAKE({&evidence.squares, evidence.bytes}, {&call.a.data, call.a.stride * size},
         {&call.u.data, call.u.stride * size}, {&call.vt.data, call.vt.stride * size},
         {&call.vector, value_bytes}, {&call.spare, value_bytes});
    evidence = placed(evidence, offer, evidence.squares);
    call.info = evidence.infos, s = describe(offer->job, &call);
    double *next = evidence.squares;
    TRY(copy_into_range(offer, &call, evidence.marks));
    TRY(sum_squares(offer, call.type, (struct result){strided_of(call.a), call.m, call.n}, call.uplo, &next));
    TRY(rocsolver_call(offer->stream, call));
    TRY(sum_squares(offer, real, s.values, 0, &next));
    for (size_t side = 0; side < COUNT(s.vectors); side++)
        TRY(sum_squares(offer, call.type, s.vectors[side], 0, &next));
    TRY(read_evidence(offer, evidence, &found));
    REQUIRE_OR(is_sound(&call, &s, found), CUDA_ERROR_NOT_SUPPORTED);
    if (offer->job->gives_adjoint)  // Then the vectors are its rows.
        s.vectors[1].place = strided_of(call.vt), s.vectors[1].conjugates = false;
    TRY(deliver(offer, s.values, evidence.marks));
    for (size_t side = 0; side < COUNT(s.vectors); side++)
        TRY(deliver(offer, s.vectors[side], evidence.marks));
    return clear_info(offer);
}

static struct result values_of(const struct job *job, const struct solver_call *call) {
    return (struct result){{call->vector, 1, 0, call->k}, call->k, 1, false, job->operands[1], job->first};
}

static struct spectrum eigenpairs(const struct job *job, const struct solver_call *call) {
    struct operand a = job->operands[0];
    a.columns = job->operands[1].rows;
    int count = job->right_vectors == 'V' ? call->n : 0;
    return (struct spectrum){values_of(job, call),
                             {{strided_of(call->a), call->n, count, false, a, job->first}}};
}

CUresult forward_syevd(const struct offer *offer) {
    struct solver_call call = call_of(offer, EIGENPROBLEM);
    call.k = call.n, call.a = packed(call.n, call.n);
    return find_spectrum(offer, call, eigenpairs);
}

static int count_of(char vectors, int all, int k) {
    return vectors == 'A' ? all : vectors == 'N' ? 0 : k;
}

static struct spectrum singular_triplets(const struct job *job, const struct solver_call *c) {
    struct operand u = job->operands[job->left_vectors == 'O' ? 0 : 2];
    struct operand v = job->operands[job->right_vectors == 'O' ? 0 : 3];
    v.rows = c->n;  // Only gesvd overwrites, and its matrix is never wide.
    struct strided turned = {c->vt.data, c->vt.leading, 1, c->vt.stride};
    return (struct spectrum){values_of(job, c),
                             {{strided_of(c->u), c->m, count_of(c->left_vectors, c->m, c->k), false, u},
                              {turned, c->n, count_of(c->right_vectors, c->n, c->k), true, v}}};
}

CUresult forward_gesvd(const struct offer *offer) {
    struct solver_call call = call_of(offer, SINGULAR_VALUES);
    int m = call.m, n = call.n, k = call.k = MIN(m, n);
    call.a = packed(m, n), call.u = packed(m, count_of(call.left_vectors, m, k));
    call.vt = packed(count_of(call.right_vectors, n, k), n);
    return find_spectrum(offer, call, singular_triplets);
}
