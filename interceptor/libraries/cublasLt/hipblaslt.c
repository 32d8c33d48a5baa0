#include "hipblaslt.h"

#include "../base/rocm.h"
#include "../blas/rocblas.h"
#include "../blas/rocblas_api.h"
#include "descriptors.h"
#include "hipblaslt_api.h"

static struct {
#define X(name, parameters) int(*name) parameters;
    HIPBLASLT_FUNCTIONS(X)
#undef X
} lt;

#define X(name, parameters) {"hipblasLt" #name, &lt.name},
static const struct rocm_function functions[] = {HIPBLASLT_FUNCTIONS(X)};

static int create_handle(void **handle, void *) {
    return lt.Create(handle);
}

static int destroy_handle(void *handle) {
    return lt.Destroy(handle);
}

// Before ROCm 7, its numbers changed under one soname.
static struct rocm_library library = {.name = "hipBLASLt",
                                      .stem = "hipblaslt",
                                      .oldest_major = 1,
                                      ROCM_FUNCTIONS(functions),
                                      .uses_hipblaslt = true,
                                      .create_handle = create_handle,
                                      .destroy_handle = destroy_handle};

enum { A, B, C, D, MATRICES, WORKSPACE_ALIGNMENT = 256 };

struct fused_product {
    struct rocm_call call;
    struct {
        struct blas_operand stored;
        int type;
        int64_t rows, columns;  // After its operation.
    } matrices[MATRICES];
    struct matrix bias, auxiliary;
    float alpha, beta;
    int batches, epilogue;
    void *workspace;
    size_t workspace_bytes;
    struct amd_lt_heuristic choice;
};

struct descriptors {
    void *matmul, *layouts[MATRICES], *preference;
};

static void release(struct descriptors *made) {
    if (made->matmul)
        lt.MatmulDescDestroy(made->matmul);
    for (int i = 0; i < MATRICES && made->layouts[i]; i++)
        lt.MatrixLayoutDestroy(made->layouts[i]);
    if (made->preference)
        lt.MatmulPreferenceDestroy(made->preference);
}

#define SET(kind, descriptor, attribute, value)                                                              \
    TRY(lt.kind##SetAttribute(descriptor, attribute, &(value), sizeof(value)))

static int describe(const struct fused_product *p, struct descriptors *made) {
    for (int i = 0; i < MATRICES; i++) {
        auto m = &p->matrices[i];
        bool is_turned = m->stored.operation != ROCBLAS_NONE;
        TRY(lt.MatrixLayoutCreate(&made->layouts[i], m->type, is_turned ? m->columns : m->rows,
                                  is_turned ? m->rows : m->columns, m->stored.leading));
        SET(MatrixLayout, made->layouts[i], AMD_LT_BATCHES, p->batches);
        SET(MatrixLayout, made->layouts[i], AMD_LT_BATCH_STEP, m->stored.stride);
    }
    TRY(lt.MatmulDescCreate(&made->matmul, AMD_LT_COMPUTE_32F, R_32F));
    SET(MatmulDesc, made->matmul, AMD_LT_A_OPERATION, p->matrices[A].stored.operation);
    SET(MatmulDesc, made->matmul, AMD_LT_B_OPERATION, p->matrices[B].stored.operation);
    SET(MatmulDesc, made->matmul, AMD_LT_EPILOGUE, p->epilogue);
    if (p->epilogue & EPILOGUE_BIAS) {
        SET(MatmulDesc, made->matmul, AMD_LT_BIAS, p->bias.base);
        SET(MatmulDesc, made->matmul, AMD_LT_BIAS_TYPE, p->bias.type);
    }
    if (p->epilogue & EPILOGUE_AUXILIARY) {
        SET(MatmulDesc, made->matmul, AMD_LT_AUXILIARY, p->auxiliary.base);
        SET(MatmulDesc, made->matmul, AMD_LT_AUXILIARY_LEADING, p->auxiliary.column_step);
        SET(MatmulDesc, made->matmul, AMD_LT_AUXILIARY_BATCH_STEP, p->auxiliary.batch_step);
    }
    return 0;
}

static int choose(void *question, void *handle) {
    struct fused_product *p = question;
    __attribute__((cleanup(release))) struct descriptors made = {};
    int found = 0;
    TRY(describe(p, &made));
    TRY(lt.MatmulPreferenceCreate(&made.preference));
    SET(MatmulPreference, made.preference, AMD_LT_WORKSPACE_BYTES, p->workspace_bytes);
    TRY(lt.MatmulAlgoGetHeuristic(handle, made.matmul, made.layouts[A], made.layouts[B], made.layouts[C],
                                  made.layouts[D], made.preference, 1, &p->choice, &found));
    return found && p->choice.workspace_bytes <= p->workspace_bytes ? p->choice.status : AMD_LT_NOT_SUPPORTED;
}

static int perform(const struct rocm_call *call, void *handle, void *stream) {
    const struct fused_product *p = (const struct fused_product *)call;
    __attribute__((cleanup(release))) struct descriptors made = {};
    TRY(describe(p, &made));
#define MATRIX(i) p->matrices[i].stored.base, made.layouts[i]
    return lt.Matmul(handle, made.matmul, &p->alpha, MATRIX(A), MATRIX(B), &p->beta, MATRIX(C), MATRIX(D),
                     p->choice.algorithm, p->workspace, p->workspace_bytes, stream);
}

// hipBLASLt has one bias for a batch, and takes its scalars from the host. A vector is left to our kernel.
static bool suits(const struct product *p, int epilogue) {
    int type = p->d.type;
    return !(epilogue & ~(EPILOGUE_BIAS | EPILOGUE_RELU | EPILOGUE_GELU | EPILOGUE_AUXILIARY)) &&
           (p->a.type == R_16F || p->a.type == R_16BF || p->a.type == R_32F) && p->m > 1 && p->n > 1 &&
           p->k && p->batches && MAX(MAX(p->m, p->n), MAX(p->k, p->batches)) <= INT32_MAX && p->a.base &&
           p->b.base && p->d.base && !p->alpha.pointer && !p->beta.pointer && !is_zero(p->alpha) &&
           (!p->bias.base ||
            ((p->bias.type == type || p->bias.type == R_32F) && (p->batches == 1 || !p->bias.batch_step))) &&
           (!p->before_activation.base || p->before_activation.type == type);
}

CUresult hipblaslt_multiply(CUstream stream, const struct product *p, int epilogue, void *workspace,
                            size_t workspace_bytes) {
    REQUIRE_OR(suits(p, epilogue), CUDA_ERROR_NOT_SUPPORTED);
    bool is_usable = workspace && (uintptr_t)workspace % WORKSPACE_ALIGNMENT == 0;
    struct fused_product fused = {
        .call = {.library = &library, .subject = "a product", .perform = perform},
        .matrices = {{.rows = p->m, .columns = p->k},
                     {.rows = p->k, .columns = p->n},
                     {.rows = p->m, .columns = p->n},
                     {.rows = p->m, .columns = p->n}},
        .bias = p->bias,
        .auxiliary = p->before_activation,
        .alpha = p->alpha.real,
        .beta = p->beta.real,
        .batches = p->batches,
        .epilogue = epilogue,
        .workspace = is_usable ? workspace : NULL,
        .workspace_bytes = is_usable ? workspace_bytes : 0,
    };
    const struct matrix views[] = {p->a, p->b, is_zero(p->beta) ? p->d : p->c, p->d};
    for (int i = 0; i < MATRICES; i++) {
        auto m = &fused.matrices[i];
        m->type = views[i].type;
        REQUIRE_OR(read_blas_operand(views[i], m->rows, m->columns, false, &m->stored) &&
                       (i < C || m->stored.operation == ROCBLAS_NONE),
                   CUDA_ERROR_NOT_SUPPORTED);
    }
    REQUIRE_OR(rocm_plan(&library, stream, choose, &fused), CUDA_ERROR_NOT_SUPPORTED);
    return rocm_call(stream, &fused.call, sizeof fused);
}
