// cuBLASLt's products, and the choice of their one algorithm.
#include "descriptors.h"
#include "hipblaslt.h"

// A cuBLAS handle may stand for one of cuBLASLt, so only its being there is checked.
static int attach(const void *handle) {
    CUcontext context;
    return handle && !gpu_attach(NULL, &context) ? SUCCESS : NOT_INITIALIZED;
}

// Checks that the operation makes the matrix `rows` by `columns`.
static int view(const void *base, const struct layout *layout, int operation, const struct product *p,
                int64_t rows, int64_t columns, struct matrix *matrix) {
    EXPECT(layout && is_operation(operation) && rows >= 0 && columns >= 0);
    if ((layout->order != ORDER_COLUMNS && layout->order != ORDER_ROWS) || layout->plane_offset)
        return UNSUPPORTED("a tiled or planar layout");
    EXPECT(layout->rows == (operation == OP_N ? rows : columns));
    EXPECT(layout->columns == (operation == OP_N ? columns : rows));
    EXPECT(layout->leading >= (layout->order == ORDER_COLUMNS ? layout->rows : layout->columns));
    EXPECT(layout->batches == p->batches && p->batches >= 0);
    *matrix = dense(layout->type, base, layout->leading);
    matrix->is_pointer_array = layout->batch_mode == BATCH_POINTER_ARRAY;
    matrix->batch_step = matrix->is_pointer_array ? 0 : layout->batch_step;
    *matrix = operated(operation, layout->order == ORDER_ROWS ? transposed(*matrix) : *matrix);
    return SUCCESS;
}

static int check_types(int compute_type, int scale_type, int a, int b, int c, int d) {
    int expected = R_32F;
    if (basic_compute_type(compute_type) != COMPUTE_32I || a != R_8I || b != R_8I || d != R_8I)
        TRY(gemm_scale_type(compute_type, a, b, d, &expected));
    if (scale_type != expected || c != d)
        return UNSUPPORTED("scale type %d with a C of type %d and a D of type %d", scale_type, c, d);
    return SUCCESS;
}

static int read_epilogue(const struct matmul *matmul, struct product *p) {
    int type = p->d.type, arithmetic = facts_of(type).arithmetic;
    int epilogue = matmul->epilogue, activation = epilogue & ~EPILOGUE_BIAS;
    bool sums_an_operand =
        (epilogue == EPILOGUE_SUM_OF_A || epilogue == EPILOGUE_SUM_OF_B) && p->a.type != R_8I;
    if (activation == EPILOGUE_RELU && !is_complex(type))
        p->activation = RELU;
    else if ((activation & ~EPILOGUE_AUXILIARY) == EPILOGUE_GELU && arithmetic == R_32F)
        p->activation = GELU;
    else if ((epilogue & ~EPILOGUE_SUM_OF_D) == EPILOGUE_GELU_GRADIENT && arithmetic == R_32F)
        p->activation = GELU_GRADIENT;
    else if (epilogue != EPILOGUE_DEFAULT && epilogue != EPILOGUE_BIAS && !sums_an_operand)
        return UNSUPPORTED("epilogue %d for data type %d", epilogue, type);
    int bias_type = matmul->bias_type >= 0 ? matmul->bias_type : type == R_8I ? R_32F : type;
    int auxiliary_type = matmul->auxiliary_type >= 0 ? matmul->auxiliary_type : type;
    if (epilogue & (EPILOGUE_BIAS | EPILOGUE_SUMS)) {
        EXPECT(facts_of(bias_type).name && facts_of(bias_type).arithmetic == arithmetic);
        p->bias = dense(bias_type, matmul->bias, 0);
        p->bias.batch_step = matmul->bias_batch_step;
    }
    if (epilogue & EPILOGUE_AUXILIARY) {
        EXPECT(facts_of(auxiliary_type).name && facts_of(auxiliary_type).arithmetic == arithmetic);
        p->before_activation = dense(auxiliary_type, matmul->auxiliary, matmul->auxiliary_leading);
        p->before_activation.batch_step = matmul->auxiliary_batch_step;
    }
    return SUCCESS;
}

struct described {
    const void *base;
    const struct layout *layout;
};

// Everything but the scalars.
static int read_product(const struct matmul *matmul, struct described a, struct described b,
                        struct described c, struct described d, struct product *p) {
    EXPECT(matmul && a.layout && d.layout);
    EXPECT(matmul->pointer_mode >= 0 && matmul->pointer_mode <= POINTER_MODE_ALPHA_VECTOR_HOST_BETA);
    *p = (struct product){.m = d.layout->rows,
                          .n = d.layout->columns,
                          .k = matmul->a_operation == OP_N ? a.layout->columns : a.layout->rows,
                          .batches = d.layout->batches};
    TRY(view(a.base, a.layout, matmul->a_operation, p, p->m, p->k, &p->a));
    TRY(view(b.base, b.layout, matmul->b_operation, p, p->k, p->n, &p->b));
    TRY(view(c.base, c.layout ?: d.layout, matmul->c_operation, p, p->m, p->n, &p->c));
    TRY(view(d.base, d.layout, OP_N, p, p->m, p->n, &p->d));
    TRY(check_types(matmul->compute_type, matmul->scale_type, p->a.type, p->b.type, p->c.type, p->d.type));
    if (matmul->fill != FILL_FULL)
        return UNSUPPORTED("a triangular result");
    return read_epilogue(matmul, p);
}

static int multiply_and_sum(CUstream stream, struct product p, int epilogue) {
    struct matrix sums = p.bias;
    p.bias.base = NULL;
    TRY(multiply(stream, p));
    if (epilogue & EPILOGUE_SUM_OF_D)
        return sum_rows(stream, p.d, sums, p.m, p.n, p.batches);
    return epilogue == EPILOGUE_SUM_OF_A ? sum_rows(stream, p.a, sums, p.m, p.k, p.batches)
                                         : sum_rows(stream, transposed(p.b), sums, p.n, p.k, p.batches);
}

EXPORT int cublasLtMatmul(void *handle, const struct matmul *matmul, const void *alpha, const void *a,
                          const struct layout *a_layout, const void *b, const struct layout *b_layout,
                          const void *beta, const void *c, const struct layout *c_layout, void *d,
                          const struct layout *d_layout, const struct algorithm *, void *workspace,
                          size_t workspace_bytes, CUstream stream) {
    ENTER();
    struct product p;
    TRY(attach(handle));
    TRY(read_product(matmul, (struct described){.base = a, .layout = a_layout},
                     (struct described){.base = b, .layout = b_layout},
                     (struct described){.base = c, .layout = c_layout},
                     (struct described){.base = d, .layout = d_layout}, &p));
    int mode = matmul->pointer_mode, type = matmul->scale_type;
    EXPECT(alpha && (beta || mode == POINTER_MODE_ALPHA_VECTOR));
    p.alpha = scalar_at(alpha, type, mode);
    p.beta = mode == POINTER_MODE_ALPHA_VECTOR             ? constant(type, 0)
             : mode == POINTER_MODE_ALPHA_VECTOR_HOST_BETA ? scalar_at(beta, type, POINTER_MODE_HOST)
                                                           : scalar_at(beta, type, mode);
    p.alpha.per_row = mode >= POINTER_MODE_VECTORS, p.beta.per_row = mode == POINTER_MODE_VECTORS;
    if (!p.m || !p.n)
        return SUCCESS;
    EXPECT(d && (c || p.beta.pointer || is_zero(p.beta)));
    EXPECT(matmul->bias || !(matmul->epilogue & (EPILOGUE_BIAS | EPILOGUE_SUMS)));
    EXPECT(!(matmul->epilogue & EPILOGUE_AUXILIARY) ||
           (matmul->auxiliary && matmul->auxiliary_leading >= p.m));
    CUresult forwarded = hipblaslt_multiply(stream, &p, matmul->epilogue, workspace, workspace_bytes);
    if (forwarded != CUDA_ERROR_NOT_SUPPORTED)
        return STATUS_OF(forwarded);
    return matmul->epilogue & EPILOGUE_SUMS ? multiply_and_sum(stream, p, matmul->epilogue)
                                            : multiply(stream, p);
}

EXPORT int cublasLtMatrixTransform(void *handle, const struct transform *transform, const void *alpha,
                                   const void *a, const struct layout *a_layout, const void *beta,
                                   const void *b, const struct layout *b_layout, void *c,
                                   const struct layout *c_layout, CUstream stream) {
    ENTER();
    TRY(attach(handle));
    EXPECT(transform && c_layout);
    int type = transform->scale_type, arithmetic = facts_of(type).arithmetic, mode = transform->pointer_mode;
    EXPECT(facts_of(type).name && (mode == POINTER_MODE_HOST || mode == POINTER_MODE_DEVICE));
    struct product p = {.m = c_layout->rows, .n = c_layout->columns, .batches = c_layout->batches};
    TRY(view(c, c_layout, OP_N, &p, p.m, p.n, &p.d));
    p.a = p.c = p.d;
    if (alpha && a) {
        p.alpha = scalar_at(alpha, type, mode);
        TRY(view(a, a_layout, transform->a_operation, &p, p.m, p.n, &p.a));
    }
    if (beta && b) {
        p.beta = scalar_at(beta, type, mode);
        TRY(view(b, b_layout, transform->b_operation, &p, p.m, p.n, &p.c));
    }
    const int types[] = {p.a.type, p.c.type, p.d.type};
    for (size_t i = 0; i < COUNT(types); i++)
        if (!facts_of(types[i]).name || facts_of(types[i]).arithmetic != arithmetic || arithmetic > C_64F)
            return UNSUPPORTED("transforming data type %d with scale type %d", types[i], type);
    return multiply_entries(stream, p);
}

struct heuristic {
    struct algorithm algorithm;
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
};

static int check_algorithm(void *handle, const struct matmul *matmul, const struct layout *a,
                           const struct layout *b, const struct layout *c, const struct layout *d,
                           const struct algorithm *algorithm, struct heuristic *result) {
    struct product p;
    REQUIRE_OR(handle, NOT_INITIALIZED);
    EXPECT(algorithm && result);
    TRY(read_product(
        matmul, (struct described){.base = NULL, .layout = a}, (struct described){.base = NULL, .layout = b},
        (struct described){.base = NULL, .layout = c}, (struct described){.base = NULL, .layout = d}, &p));
    *result = (struct heuristic){.algorithm = *algorithm, .waves = 1};
    return SUCCESS;
}

EXPORT int cublasLtMatmulAlgoCheck(void *handle, const struct matmul *matmul, const struct layout *a,
                                   const struct layout *b, const struct layout *c, const struct layout *d,
                                   const struct algorithm *algorithm, struct heuristic *result) {
    ENTER();
    return check_algorithm(handle, matmul, a, b, c, d, algorithm, result);
}

EXPORT int cublasLtMatmulAlgoGetHeuristic(void *handle, const struct matmul *matmul, const struct layout *a,
                                          const struct layout *b, const struct layout *c,
                                          const struct layout *d, const struct preference *preference,
                                          int wanted, struct heuristic *results, int *found) {
    ENTER();
    EXPECT(preference && wanted > 0 && found);
    int status = check_algorithm(handle, matmul, a, b, c, d, &(struct algorithm){}, results);
    *found = status == SUCCESS;
    return status;
}

EXPORT int cublasLtMatmulAlgoGetIds(void *handle, int compute_type, int scale_type, int a, int b, int c,
                                    int d, int wanted, int *numbers, int *found) {
    ENTER();
    REQUIRE_OR(handle, NOT_INITIALIZED);
    EXPECT(wanted > 0 && numbers && found);
    numbers[0] = 0;
    *found = check_types(compute_type, scale_type, a, b, c, d) == SUCCESS;
    return SUCCESS;
}

EXPORT int cublasLtMatmulAlgoInit(void *handle, int compute_type, int scale_type, int a, int b, int c, int d,
                                  int number, struct algorithm *algorithm) {
    ENTER();
    REQUIRE_OR(handle, NOT_INITIALIZED);
    EXPECT(algorithm);
    // A program may name a number that it once measured on NVIDIA's library. All give the same product.
    *algorithm = (struct algorithm){.settings = {number}};
    return check_types(compute_type, scale_type, a, b, c, d);
}
