// Operations on vectors.
#include "cublas.h"
#include "kernels/givens.h"

static const char vectors_ptx[] = {
#embed "vectors.ptx" suffix(, 0)
};
static struct kernels vector_kernels = {.ptx = vectors_ptx};

enum { MOST_PARTIALS = 256, ELEMENTS_PER_PARTIAL = 16 * BLOCK_THREADS };

// Whether the kernels for `type` can read and write `other`.
static int check_type(int type, int other) {
    struct type_facts ours = facts_of(type), theirs = facts_of(other);
    bool is_floating = ours.name && ours.real != R_8I && ours.real != R_32I && ours.real != R_64I;
    if (is_floating && theirs.name && theirs.real != R_8I &&
        (theirs.arithmetic == ours.arithmetic || theirs.arithmetic == facts_of(ours.arithmetic).real))
        return SUCCESS;
    return UNSUPPORTED("a vector operation on data types %d and %d", type, other);
}

static int check_pair(cublasHandle_t handle, vector x, vector y) {
    TRY(handle_use(handle));
    TRY(check_type(x.type, y.type));
    return check_type(y.type, x.type);
}

int copy_matrix(cublasHandle_t handle, int64_t m, int64_t n, struct matrix from, struct matrix to) {
    struct product p = {.a = from, .d = to, .alpha = constant(to.type, 1), .m = m, .n = n, .batches = 1};
    return multiply_entries(handle->base.stream, p);
}

int scal(cublasHandle_t handle, int64_t n, const void *alpha, int alpha_type, vector x) {
    TRY(handle_use(handle));
    TRY(check_type(x.type, alpha_type));
    if (n <= 0 || x.leading <= 0)
        return SUCCESS;
    EXPECT(alpha);
    struct product p = {.a = column_of(x, n),
                        .d = column_of(x, n),
                        .alpha = scalar_of(handle, alpha, alpha_type),
                        .m = n,
                        .n = 1,
                        .batches = 1,
                        .zero_multiplies = true};
    return multiply_entries(handle->base.stream, p);
}

int axpy(cublasHandle_t handle, int64_t n, const void *alpha, int alpha_type, vector x, vector y) {
    TRY(check_pair(handle, x, y));
    TRY(check_type(x.type, alpha_type));
    if (n <= 0)
        return SUCCESS;
    EXPECT(alpha);
    struct product p = {.a = column_of(x, n),
                        .c = column_of(y, n),
                        .d = column_of(y, n),
                        .alpha = scalar_of(handle, alpha, alpha_type),
                        .beta = constant(y.type, 1),
                        .m = n,
                        .n = 1,
                        .batches = 1};
    return multiply_entries(handle->base.stream, p);
}

int copy(cublasHandle_t handle, int64_t n, vector x, vector y) {
    TRY(check_pair(handle, x, y));
    return copy_matrix(handle, MAX(n, 0), 1, column_of(x, n), column_of(y, n));
}

static int rotate(cublasHandle_t handle, int64_t n, vector x, vector y, struct rotation r) {
    r.x = column_of(x, n), r.y = column_of(y, n), r.n = n;
    struct extent grid = {.x = MIN(divide_up(n, BLOCK_THREADS), MOST_BLOCKS)}, block = {.x = BLOCK_THREADS};
    return STATUS_OF(gpu_launch(&vector_kernels, "rotate", facts_of(x.type).arithmetic, grid, block, &r,
                                handle->base.stream));
}

int swap(cublasHandle_t handle, int64_t n, vector x, vector y) {
    TRY(check_pair(handle, x, y));
    return n <= 0 ? SUCCESS : rotate(handle, n, x, y, (struct rotation){.kind = SWAP});
}

int rot(cublasHandle_t handle, int64_t n, vector x, vector y, const void *c, const void *s, int sine_type) {
    TRY(check_pair(handle, x, y));
    TRY(check_type(x.type, sine_type));
    if (n <= 0)
        return SUCCESS;
    EXPECT(c && s);
    struct scalar cosine = scalar_of(handle, c, facts_of(sine_type).real),
                  sine = scalar_of(handle, s, sine_type);
    return rotate(handle, n, x, y, (struct rotation){.parameters = {cosine, sine}, .kind = GIVENS});
}

int rotm(cublasHandle_t handle, int64_t n, vector x, vector y, const void *parameters, int type) {
    TRY(check_pair(handle, x, y));
    TRY(check_type(x.type, type));
    if (is_complex(x.type))
        return UNSUPPORTED("complex vectors");
    if (n <= 0)
        return SUCCESS;
    EXPECT(parameters);
    struct rotation r = {.kind = MODIFIED_GIVENS};
    for (size_t i = 0; i < COUNT(r.parameters); i++)
        r.parameters[i] = scalar_of(handle, (const char *)parameters + i * facts_of(type).size, type);
    return rotate(handle, n, x, y, r);
}

static int construct(cublasHandle_t handle, struct givens g) {
    TRY(handle_use(handle));
    if (handle->pointer_mode == POINTER_MODE_DEVICE)
        return STATUS_OF(gpu_launch(&vector_kernels, "givens", R_64F, (struct extent){.x = 1},
                                    (struct extent){.x = 1}, &g, handle->base.stream));
    construct_givens(g);
    return SUCCESS;
}

int rotg(cublasHandle_t handle, int type, void *a, void *b, void *c, void *s) {
    EXPECT(a && b && c && s);
    int kind = is_complex(type) ? COMPLEX_GIVENS : REAL_GIVENS;
    return construct(
        handle,
        (struct givens){.operands = {a, b, c, s}, .kind = kind, .is_double = facts_of(type).real == R_64F});
}

int rotmg(cublasHandle_t handle, int type, void *d1, void *d2, void *x1, const void *y1, void *parameters) {
    EXPECT(d1 && d2 && x1 && y1 && parameters);
    return construct(handle, (struct givens){.operands = {d1, d2, x1, (void *)y1, parameters},
                                             .kind = MODIFIED_REAL_GIVENS,
                                             .is_double = type == R_64F});
}

static int count_partials(int64_t n) {
    return MIN(divide_up(n, ELEMENTS_PER_PARTIAL), MOST_PARTIALS);
}

static int launch_reduction(cublasHandle_t handle, struct reduction r, int blocks) {
    struct extent block = {.x = r.n > BLOCK_THREADS ? BLOCK_THREADS : 32};
    return STATUS_OF(gpu_launch(&vector_kernels, "reduce", facts_of(r.x.type).arithmetic,
                                (struct extent){.x = blocks}, block, &r, handle->base.stream));
}

static int reduce_through(cublasHandle_t handle, struct reduction r, struct partial *partials) {
    int count = count_partials(r.n);
    if (count > 1) {
        r.partials = partials;
        TRY(launch_reduction(handle, r, count));
        r.earlier = partials, r.partials = NULL, r.n = count;
    }
    return launch_reduction(handle, r, 1);
}

static int reduce_to_host(cublasHandle_t handle, struct reduction r) {
    void *result = r.result;
    if (!handle->results)
        TRY(STATUS_OF(cuMemAllocHost_v2(&handle->results, (MOST_PARTIALS + 1) * sizeof(struct partial))));
    r.result = handle->results;
    TRY(reduce_through(handle, r, (struct partial *)handle->results + 1));
    TRY(STATUS_OF(cuStreamSynchronize(handle->base.stream)));
    memcpy(result, r.result, facts_of(r.result_type).size);
    return SUCCESS;
}

static int run_reduction(cublasHandle_t handle, struct reduction r) {
    EXPECT(r.result);
    if (handle->pointer_mode == POINTER_MODE_HOST) {
        pthread_mutex_lock(&handle->lock);
        int status = reduce_to_host(handle, r);
        pthread_mutex_unlock(&handle->lock);
        return status;
    }
    HANDLE_SCRATCH(partials, handle);
    if (count_partials(r.n) > 1)
        TRY(STATUS_OF(scratch_take(&partials, MOST_PARTIALS * sizeof(struct partial))));
    return reduce_through(handle, r, partials.memory);
}

int dot(cublasHandle_t handle, int64_t n, vector x, bool conjugate, vector y, void *result, int result_type) {
    TRY(check_pair(handle, x, y));
    TRY(check_type(x.type, result_type));
    return run_reduction(handle, (struct reduction){.x = conjugated_if(conjugate, column_of(x, n)),
                                                    .y = column_of(y, n),
                                                    .result = result,
                                                    .n = MAX(n, 0),
                                                    .kind = DOT,
                                                    .result_type = result_type});
}

int reduce(cublasHandle_t handle, int kind, int64_t n, vector x, void *result, int result_type) {
    TRY(handle_use(handle));
    TRY(check_type(x.type, kind == LARGEST || kind == SMALLEST ? x.type : result_type));
    n = x.leading > 0 ? MAX(n, 0) : 0;
    return run_reduction(
        handle,
        (struct reduction){
            .x = column_of(x, n), .result = result, .n = n, .kind = kind, .result_type = result_type});
}
