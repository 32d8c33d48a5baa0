// Chooses the kernel for a product.
#include "product.h"

#include "../base/scratch.h"
#include "matrix_units.h"
#include "rocblas.h"

static const char gemm_ptx[] = {
#embed "gemm.ptx" suffix(, 0)
};
static const char matrices_ptx[] = {
#embed "matrices.ptx" suffix(, 0)
};
static const char mma_ptx[] = {
#embed "mma.ptx" suffix(, 0)
};
static struct kernels gemm_kernels = {.ptx = gemm_ptx}, mma_kernels = {.ptx = mma_ptx},
                      matrix_kernels = {.ptx = matrices_ptx};

enum { WARP = 32, SMALL_TILE = 32, LARGE_TILE = 64, SUMS_PER_THREAD = 16, SUMS_PER_LANE = 32 };

int basic_compute_type(int compute_type) {
    switch (compute_type) {
    case R_16F:
    case 64 ... 65: return COMPUTE_16F;
    case R_32F:
    case C_32F:
    case 68 ... 69:
    case 74 ... 75:
    case 77 ... 78: return COMPUTE_32F;
    case R_64F:
    case C_64F:
    case 70 ... 71:
    case 79: return COMPUTE_64F;
    case R_32I:
    case 72 ... 73: return COMPUTE_32I;
    default: return 0;
    }
}

int gemm_scale_type(int compute_type, int a_type, int b_type, int c_type, int *scale_type) {
    static const struct {
        int compute, operands, result, scale;
    } combinations[] = {
        {COMPUTE_16F, R_16F, R_16F, R_16F},   {COMPUTE_32I, R_8I, R_32I, R_32I},
        {COMPUTE_32F, R_16F, R_16F, R_32F},   {COMPUTE_32F, R_16F, R_32F, R_32F},
        {COMPUTE_32F, R_16BF, R_16BF, R_32F}, {COMPUTE_32F, R_16BF, R_32F, R_32F},
        {COMPUTE_32F, R_8I, R_32F, R_32F},    {COMPUTE_32F, C_8I, C_32F, C_32F},
        {COMPUTE_32F, R_32F, R_32F, R_32F},   {COMPUTE_32F, C_32F, C_32F, C_32F},
        {COMPUTE_64F, R_64F, R_64F, R_64F},   {COMPUTE_64F, C_64F, C_64F, C_64F},
    };
    for (size_t i = 0; i < COUNT(combinations); i++) {
        if (combinations[i].compute == basic_compute_type(compute_type) &&
            combinations[i].operands == a_type && a_type == b_type && combinations[i].result == c_type) {
            *scale_type = combinations[i].scale;
            return SUCCESS;
        }
    }
    return UNSUPPORTED("a product of data types %d and %d into %d, with compute type %d", a_type, b_type,
                       c_type, compute_type);
}

// The same product, read as d' = b' a'.
static struct product turned(struct product p) {
    struct product result = p;
    result.a = transposed(p.b), result.b = transposed(p.a);
    result.c = transposed(p.c), result.d = transposed(p.d);
    result.bias = transposed(p.bias), result.before_activation = transposed(p.before_activation);
    result.m = p.n, result.n = p.m;
    return result;
}

static int multiply_vector(CUstream stream, struct product p) {
    int rows = p.a.column_step == 1 ? BLOCK_THREADS / WARP : WARP;
    return STATUS_OF(gpu_launch(&matrix_kernels, is_plain(p.a) ? "gemv" : "structured_gemv",
                                facts_of(p.d.type).arithmetic,
                                (struct extent){.x = divide_up(p.m, rows), .y = p.batches},
                                (struct extent){.x = WARP, .y = BLOCK_THREADS / WARP}, &p, stream));
}

int sum_rows(CUstream stream, struct matrix matrices, struct matrix sums, int64_t m, int64_t k,
             int64_t batches) {
    struct product p = {.a = matrices,
                        .d = sums,
                        .alpha = constant(sums.type, 1),
                        .m = m,
                        .n = 1,
                        .k = k,
                        .batches = batches};
    return batches ? multiply_vector(stream, p) : SUCCESS;
}

static int multiply_tiles(CUstream stream, struct product p) {
    int type = p.a.type;
    // The structured kernel also takes the rare types, since it looks at each element's type.
    bool is_common = type != C_8I && (type != R_8I || p.d.type != R_32F);
    bool plain = is_common && is_plain(p.a) && is_plain(p.b) && is_plain(p.d);
    bool mma = plain && facts_of(type).size <= 2 && has_wmma(stream);
    bool large = MIN(p.m, p.n) > SMALL_TILE && (mma || (plain && !is_complex(type) && type != R_8I));
    const char *name = mma     ? (large ? "mma_64" : "mma_32")
                       : plain ? (large ? "gemm_64" : "gemm_32")
                               : "structured_gemm";
    int tile = large ? LARGE_TILE : SMALL_TILE;
    struct extent grid = {.y = p.batches},
                  block = {.x = tile * tile / (mma ? SUMS_PER_LANE : SUMS_PER_THREAD)};
    EXPECT(!__builtin_mul_overflow(divide_up(p.m, tile), divide_up(p.n, tile), &grid.x));
    return STATUS_OF(gpu_launch(mma ? &mma_kernels : &gemm_kernels, name, plain ? type : p.d.type, grid,
                                block, &p, stream));
}

// So that a narrow result is rounded once, rocBLAS leaves the bare product in f32 for a kernel to finish.
static int multiply_through_singles(CUstream stream, struct product p) {
    struct product bare = {.a = p.a,
                           .b = p.b,
                           .d = dense(R_32F, NULL, p.m),
                           .alpha = constant(R_32F, 1),
                           .beta = constant(R_32F, 0),
                           .m = p.m,
                           .n = p.n,
                           .k = p.k,
                           .batches = p.batches};
    size_t bytes;
    SCOPED_SCRATCH(sums, .stream = stream);
    if (is_zero(p.alpha) || !p.a.base || !p.b.base || !rocblas_takes(stream, &bare) ||
        __builtin_mul_overflow(bare.d.batch_step = p.m * p.n, p.batches * sizeof(float), &bytes) ||
        scratch_take(&sums, bytes))
        return multiply_tiles(stream, p);
    bare.d.base = sums.memory;
    CUresult forwarded = rocblas_multiply(stream, &bare);
    struct product rest = p;
    rest.a = bare.d, rest.b.base = NULL;
    if (forwarded == CUDA_ERROR_NOT_SUPPORTED)
        return multiply_tiles(stream, p);
    return forwarded ? STATUS_OF(forwarded) : multiply_entries(stream, rest);
}

int multiply(CUstream stream, struct product p) {
    if (!p.m || !p.n || !p.batches)
        return SUCCESS;
    if (p.k && !p.alpha.pointer && !is_zero(p.alpha))
        EXPECT(p.a.base && p.b.base);
    EXPECT(p.d.base);
    // Results are written down their columns, and a vector must be the second operand.
    if (!p.alpha.per_row && p.n > 1 && (p.m == 1 || p.d.row_step != 1))
        p = turned(p);
    if (p.n == 1 && p.a.type != R_8I && is_plain(p.b) && is_plain(p.d))
        return multiply_vector(stream, p);
    bool has_epilogue = p.bias.base || p.activation;
    if (has_epilogue && facts_of(p.d.type).size == 2)
        return multiply_through_singles(stream, p);
    CUresult forwarded = rocblas_multiply(stream, &p);
    if (forwarded == CUDA_ERROR_NOT_SUPPORTED)
        return multiply_tiles(stream, p);
    if (forwarded || !has_epilogue)
        return STATUS_OF(forwarded);
    p.a = p.d, p.b.base = NULL, p.alpha = constant(p.d.type, 1), p.beta = constant(p.d.type, 0);
    return multiply_entries(stream, p);
}

int multiply_entries(CUstream stream, struct product p) {
    if (!p.m || !p.n || !p.batches)
        return SUCCESS;
    struct extent block = {.x = 1, .y = 1};
    while (block.x < MIN(p.m, BLOCK_THREADS))
        block.x *= 2;
    block.y = MIN(BLOCK_THREADS / block.x, p.n);
    struct extent grid = {
        .x = MIN(divide_up(p.m, block.x), MOST_BLOCKS), .y = divide_up(p.n, block.y), .z = p.batches};
    const char *name = is_plain(p.a) && is_plain(p.d) ? "entrywise" : "structured_entrywise";
    return STATUS_OF(
        gpu_launch(&matrix_kernels, name, facts_of(p.d.type).arithmetic, grid, block, &p, stream));
}

int launch_solve(CUstream stream, struct solution s) {
    struct extent grid = {.x = MIN(divide_up(s.n, WARP), MOST_BLOCKS), .y = s.batches};
    return STATUS_OF(
        gpu_launch(&matrix_kernels, "solve", s.b.type, grid, (struct extent){.x = WARP}, &s, stream));
}
