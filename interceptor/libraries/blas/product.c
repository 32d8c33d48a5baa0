// Chooses the kernel for a product.
#include "product.h"

#include <stdio.h>

#include "../base/scratch.h"
#include "rocblas.h"
#include "tiles.h"

static const char gemm_ptx[] = {
#embed "gemm.ptx" suffix(, 0)
};
static const char gemv_ptx[] = {
#embed "gemv.ptx" suffix(, 0)
};
static const char matrices_ptx[] = {
#embed "matrices.ptx" suffix(, 0)
};
static const char mma_ptx[] = {
#embed "mma.ptx" suffix(, 0)
};
static struct kernels gemm_kernels = {.ptx = gemm_ptx}, mma_kernels = {.ptx = mma_ptx},
                      gemv_kernels = {.ptx = gemv_ptx}, matrix_kernels = {.ptx = matrices_ptx};

// Enough threads to hide the latency of a large card's memory.
enum { WANTED_THREADS = 1 << 15 };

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

// The structured kernels also take the rare types, since they look at each element's type.
static bool is_common(const struct product *p) {
    return p->a.type != C_8I && (p->a.type != R_8I || p->d.type != R_32F);
}

static int multiply_vector(CUstream stream, struct product p) {
    bool along_depth = p.a.column_step == 1, plain = is_plain(p.a) && p.a.type != R_8I && is_common(&p);
    int length = plain ? WIDEST_ACCESS / facts_of(p.a.type).size : 1, lines = plain ? PATCH_LINES : 1;
    int64_t groups = divide_up(p.m, along_depth ? lines : length);
    int64_t patches = divide_up(p.k, along_depth ? length : lines);
    // Threads that read next to each other must cover some whole lines of the cache.
    int neighbours = plain ? 8 : WARP, slices = 1;
    int most_slices = along_depth || groups < neighbours ? BLOCK_THREADS : BLOCK_THREADS / neighbours;
    while (slices < MIN(most_slices, patches) &&
           ((along_depth && slices < neighbours) || groups * slices < WANTED_THREADS / p.batches))
        slices *= 2;
    struct extent grid = {.x = divide_up(groups, BLOCK_THREADS / slices), .y = p.batches};
    struct extent block = {.x = along_depth ? slices : BLOCK_THREADS / slices};
    block.y = BLOCK_THREADS / block.x;
    const char *name = !plain ? "structured_gemv" : along_depth ? "transposed_gemv" : "gemv";
    int type = plain ? p.a.type : facts_of(p.d.type).arithmetic;
    return STATUS_OF(gpu_launch(&gemv_kernels, name, type, grid, block, &p, stream));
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
    bool plain = is_common(&p) && is_plain(p.a) && is_plain(p.b) && is_plain(p.d);
    bool mma = plain && uses_matrix_units(stream, type);
    bool has_one_size = !plain || is_complex(type) || (type == R_8I && !mma);
    int side = has_one_size ? SMALL_TILE : best_tile(type, p.m, p.n, p.batches);
    char name[32];
    snprintf(name, sizeof name, mma ? "mma_%d" : "gemm_%d", side);
    struct extent grid = {.y = p.batches, .z = divide_up(p.batches, MOST_BLOCKS)};
    struct extent block = {.x = mma ? MATRIX_THREADS(side) : VECTOR_THREADS(side)};
    EXPECT(p.k / (RUNS * VECTOR_RUN) < UINT32_MAX && grid.z <= MOST_BLOCKS);
    EXPECT(!__builtin_mul_overflow(divide_up(p.m, side), divide_up(p.n, side), &grid.x));
    return STATUS_OF(gpu_launch(mma ? &mma_kernels : &gemm_kernels, plain ? name : "structured_gemm",
                                plain ? type : p.d.type, grid, block, &p, stream));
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
