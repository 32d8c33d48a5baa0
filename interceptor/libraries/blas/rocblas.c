#include "rocblas.h"

#include "../base/rocm.h"
#include "rocblas_api.h"

static struct {
#define X(name, parameters) int(*name) parameters;
    ROCBLAS_FUNCTIONS(X)
#undef X
} rocblas;

#define X(name, parameters) {.symbol = "rocblas_" #name, .address = &rocblas.name},
static const struct rocm_function functions[] = {ROCBLAS_FUNCTIONS(X)};

static int create_handle(void **handle, void *stream) {
    TRY(rocblas.create_handle(handle));
    TRY(rocblas.set_atomics_mode(*handle, ROCBLAS_NO_ATOMICS));
    return rocblas.set_stream(*handle, stream);
}

static int destroy_handle(void *handle) {
    return rocblas.destroy_handle(handle);
}

static struct rocm_library library = {"rocBLAS",
                                      "rocblas",
                                      ROCM_FUNCTIONS(functions),
                                      .uses_rocblas = true,
                                      .create_handle = create_handle,
                                      .destroy_handle = destroy_handle};

struct factor {
    const void *on_device;
    union {
        float singles[2];
        double doubles[2];
        int32_t integer;
    };
};

struct gemm {
    struct rocm_call call;
    struct blas_operand a, b, c, d;
    struct factor alpha, beta;
    int m, n, k, batches, compute_type;
    bool has_pointer_arrays;
};

static int call_gemm(const struct gemm *g, void *handle) {
    TRY(rocblas.set_pointer_mode(handle,
                                 g->alpha.on_device ? ROCBLAS_DEVICE_POINTERS : ROCBLAS_HOST_POINTERS));
#define MATRIX(x) g->x.base, g->x.type, g->x.leading
#define STRIDED(x) MATRIX(x), g->x.stride
#define ARGUMENTS(operand)                                                                                   \
    handle, g->a.operation, g->b.operation, g->m, g->n, g->k, g->alpha.on_device ?: g->alpha.doubles,        \
        operand(a), operand(b), g->beta.on_device ?: g->beta.doubles, operand(c), operand(d), g->batches,    \
        g->compute_type, ROCBLAS_STANDARD_ALGORITHM, 0, 0
    return g->has_pointer_arrays ? rocblas.gemm_batched_ex(ARGUMENTS(MATRIX))
                                 : rocblas.gemm_strided_batched_ex(ARGUMENTS(STRIDED));
}

static int perform(const struct rocm_call *call, void *handle, void *) {
    int status = call_gemm((const struct gemm *)call, handle);
    return status == ROCBLAS_PERFORMANCE_DEGRADED ? 0 : status;
}

static int rocblas_type(int type) {
    static const int types[] = {
        [R_16F] = ROCBLAS_F16, [R_32F] = ROCBLAS_F32, [R_64F] = ROCBLAS_F64,   [C_32F] = ROCBLAS_C32,
        [C_64F] = ROCBLAS_C64, [R_8I] = ROCBLAS_I8,   [R_16BF] = ROCBLAS_BF16, [R_32I] = ROCBLAS_I32,
    };
    return (unsigned)type < COUNT(types) ? types[type] : 0;
}

bool read_blas_operand(struct matrix matrix, int64_t rows, int64_t columns, bool has_pointer_arrays,
                       struct blas_operand *operand) {
    int64_t start =
        matrix.offset + matrix.first_row * matrix.row_step + matrix.first_column * matrix.column_step;
    bool by_columns = matrix.row_step == 1 && matrix.column_step >= rows && !matrix.conjugate;
    bool by_rows = matrix.column_step == 1 && matrix.row_step >= columns;
    int64_t leading = by_columns ? matrix.column_step : matrix.row_step;
    int flip = matrix.conjugate ? ROCBLAS_CONJUGATE_TRANSPOSE : ROCBLAS_TRANSPOSE;
    *operand = (struct blas_operand){.base = (char *)matrix.base + start * facts_of(matrix.type).size,
                                     .operation = by_columns ? ROCBLAS_NONE : flip,
                                     .type = rocblas_type(matrix.type),
                                     .leading = leading,
                                     .stride = matrix.batch_step};
    return is_plain(matrix) && (by_columns || by_rows) && leading <= INT32_MAX && operand->type &&
           matrix.batch_step >= 0 && matrix.is_pointer_array == has_pointer_arrays &&
           !(has_pointer_arrays && start);
}

static bool read_factor(struct scalar scalar, int type, struct factor *factor) {
    double imaginary = scalar.conjugate ? -scalar.imaginary : scalar.imaginary;
    if (type == R_32I)
        *factor = (struct factor){.on_device = scalar.pointer, .integer = scalar.real};
    else if (facts_of(type).real == R_32F)
        *factor = (struct factor){.on_device = scalar.pointer, .singles = {scalar.real, imaginary}};
    else
        *factor = (struct factor){.on_device = scalar.pointer, .doubles = {scalar.real, imaginary}};
    return !scalar.pointer || (scalar.type == type && !scalar.conjugate && !scalar.per_row);
}

static bool read_product(const struct product *p, struct gemm *g) {
    int type = facts_of(p->d.type).arithmetic;
    bool arrays = p->d.is_pointer_array;
    *g = (struct gemm){.call = {.library = &library, .subject = "a product", .perform = perform},
                       .m = p->m,
                       .n = p->n,
                       .k = p->k,
                       .batches = p->batches,
                       .compute_type = rocblas_type(type),
                       .has_pointer_arrays = arrays};
    return p->k && MAX(MAX(p->m, p->n), MAX(p->k, p->batches)) <= INT32_MAX &&
           (p->a.type == R_8I) == (type == R_32I) && !p->alpha.pointer == !p->beta.pointer &&
           read_factor(p->alpha, type, &g->alpha) && read_factor(p->beta, type, &g->beta) &&
           read_blas_operand(p->a, p->m, p->k, arrays, &g->a) &&
           read_blas_operand(p->b, p->k, p->n, arrays, &g->b) &&
           read_blas_operand(is_zero(p->beta) ? p->d : p->c, p->m, p->n, arrays, &g->c) &&
           read_blas_operand(p->d, p->m, p->n, arrays, &g->d) && g->c.operation == ROCBLAS_NONE &&
           g->d.operation == ROCBLAS_NONE;
}

static bool prepare(CUstream stream, const struct product *product, struct gemm *gemm) {
    return read_product(product, gemm) && rocm_service(&library, stream);
}

bool rocblas_takes(CUstream stream, const struct product *product) {
    return prepare(stream, product, &(struct gemm){});
}

CUresult rocblas_multiply(CUstream stream, const struct product *product) {
    struct gemm gemm;
    return prepare(stream, product, &gemm) ? rocm_call(stream, &gemm.call, sizeof gemm)
                                           : CUDA_ERROR_NOT_SUPPORTED;
}
