// RDNA3's WMMA: D = A * B + C, on tiles of 16 by 16.
//
// Lane i holds row i of A and column i of B, and every further 16 lanes must repeat them. Lane l holds
// column l % 16 of C and D, and its register r holds row r * (lanes / 16) + l / 16. EXEC is ignored.
#include "elements.h"
#include "settings.h"

#define TILE 16

enum { OF_BF16 = 1, NARROW_SUMS = 2 };

static void check_repetition(struct wave *wave, const struct instruction *in) {
    for (int i = 0; i < 2; i++) {
        const struct operand *matrix = &in->sources[i];
        if (matrix->kind != VGPR)
            wave_fault(wave, in, FAULT_INSTRUCTION, in->address, "a matrix must be in vector registers");
        for (unsigned r = 0; settings.strict && r < register_count(matrix->type, wave->size); r++)
            for (unsigned lane = TILE; lane < wave->size; lane += TILE)
                if (memcmp(wave->registers[0][matrix->index + r],
                           &wave->registers[lane / LANES][matrix->index + r][lane % LANES],
                           TILE * sizeof(u32)))
                    wave_fault(wave, in, FAULT_OTHER, 0, "lanes from %u of v%u do not repeat the first 16",
                               lane, matrix->index + r);
    }
}

// The accumulator's registers in order of rows: each 32 lanes hold two of them.
INLINE u32 *row_pair(struct wave *wave, const struct operand *matrix, unsigned pair) {
    unsigned halves = wave->size / LANES;
    return wave->registers[pair % halves][matrix->index + pair / halves];
}

INLINE void read_sums(struct wave *wave, const struct operand *matrix, unsigned pair, u32 *sums) {
    if (matrix->kind == VGPR)
        memcpy(sums, row_pair(wave, matrix, pair), sizeof(row));
    else
        EACH_LANE sums[lane] = scalar32(wave, matrix);
}

// Adds to two rows of sums. a[k] and b[k] hold element k of each lane's row and column.
#define ACCUMULATE(sums, a, b, pair)                                                                         \
    for (unsigned k = 0; k < TILE; k++)                                                                      \
    EACH_LANE sums[lane] += (lane < TILE ? a[k][2 * pair] : a[k][2 * pair + 1]) * b[k][lane]

HANDLER(multiply_floats) {
    check_repetition(wave, in);
    bool is_bf16 = in->operation->parameter & OF_BF16, narrow = in->operation->parameter & NARROW_SUMS;
    f32 inputs[2][TILE][LANES] __attribute__((aligned(128)));
    for (int i = 0; i < 2; i++) {
        const struct operand *matrix = &in->sources[i];
        for (unsigned k = 0; k < TILE; k++) {
            unpack_floats(wave->registers[0][matrix->index + k / 2], k % 2, is_bf16, inputs[i][k]);
            if (k % 2 ? matrix->negate_second : matrix->negate)
                EACH_LANE inputs[i][k][lane] = -inputs[i][k][lane];
        }
    }
    const struct operand *c = &in->sources[2];
    row results[TILE / 2];
    for (unsigned pair = 0; pair < TILE / 2; pair++) {
        f32 *sums = (f32 *)results[pair];
        read_sums(wave, c, pair, results[pair]);
        if (narrow && c->kind == VGPR)
            unpack_floats(results[pair], c->high, is_bf16, sums);
        EACH_LANE sums[lane] = (c->negate_second ? fabsf(sums[lane]) : sums[lane]) * (c->negate ? -1 : 1);
        ACCUMULATE(sums, inputs[0], inputs[1], pair);
        if (narrow && is_bf16)
            EACH_LANE results[pair][lane] = nearest_bf16(sums[lane]);
        else if (narrow)
            narrow_to_halves(results[pair]);
    }
    unsigned shift = narrow && c->high ? 16 : 0;
    u32 kept = narrow ? 0xffff0000 >> shift : 0;
    for (unsigned pair = 0; pair < TILE / 2; pair++) {
        u32 *target = row_pair(wave, &in->result, pair);
        EACH_LANE target[lane] = (target[lane] & kept) | results[pair][lane] << shift;
    }
}

HANDLER(multiply_integers) {
    check_repetition(wave, in);
    unsigned width = in->operation->parameter, per_word = 32 / width;
    i32 inputs[2][TILE][LANES] __attribute__((aligned(128)));
    for (int i = 0; i < 2; i++) {
        for (unsigned k = 0; k < TILE; k++) {
            const u32 *words = wave->registers[0][in->sources[i].index + k / per_word];
            EACH_LANE
            inputs[i][k][lane] = unpack_integer(words[lane], k % per_word, width, in->immediate >> i & 1);
        }
    }
    row results[TILE / 2];
    for (unsigned pair = 0; pair < TILE / 2; pair++) {
        i32 products[LANES] = {}, *sums = (i32 *)results[pair];
        ACCUMULATE(products, inputs[0], inputs[1], pair);
        read_sums(wave, &in->sources[2], pair, results[pair]);
        EACH_LANE sums[lane] = in->clamp ? __builtin_elementwise_add_sat(sums[lane], products[lane])
                                         : sums[lane] + products[lane];
    }
    for (unsigned pair = 0; pair < TILE / 2; pair++)
        memcpy(row_pair(wave, &in->result, pair), results[pair], sizeof(row));
}

#define WMMA(name, handler, input, how) {name, handler, B256, {input, input, B256}, WHOLE_WAVE | MATRIX, how}

const struct operation VARIANT(matrix_operations)[] = {
    WMMA("v_wmma_f32_16x16x16_f16", multiply_floats, B256, 0),
    WMMA("v_wmma_f32_16x16x16_bf16", multiply_floats, B256, OF_BF16),
    WMMA("v_wmma_f16_16x16x16_f16", multiply_floats, B256, NARROW_SUMS),
    WMMA("v_wmma_bf16_16x16x16_bf16", multiply_floats, B256, OF_BF16 | NARROW_SUMS),
    WMMA("v_wmma_i32_16x16x16_iu8", multiply_integers, B128, 8),
    WMMA("v_wmma_i32_16x16x16_iu4", multiply_integers, B64, 4),
    {},
};
