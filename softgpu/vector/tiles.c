// CDNA's MFMA and RDNA4's WMMA: D = A * B + C, for one or several blocks, with no element held twice.
//
// A block of A has `size` rows and `depth` columns. Each run of `size` lanes holds the rows of one block,
// with some consecutive columns in each lane: the runs go through the blocks, and then on to further
// columns. B lies likewise, transposed. In C and D a lane holds one column, and its consecutive elements
// are a few consecutive rows; the next run of lanes holds the next such rows. EXEC is ignored.
#include "elements.h"

#define MAX_LANES 64
#define MAX_INPUTS 16 // in each lane
#define MAX_SUMS 32

enum element { OF_F32, OF_XF32, OF_F64, OF_I32, OF_F16, OF_BF16, OF_I8, OF_FP8, OF_BF8, OF_I4 };
#define ELEMENT_BITS(kind)                                                                                   \
    ((kind) == OF_F64 ? 64 : (kind) <= OF_I32 ? 32 : (kind) <= OF_BF16 ? 16 : (kind) < OF_I4 ? 8 : 4)

struct shape {
    unsigned size, depth, blocks;
    enum element a, b, sums;
};
#define SHAPE(size, depth, blocks, a, b, sums)                                                               \
    (size | depth << 6 | blocks << 13 | a << 18 | b << 22 | sums << 26)

static struct shape shape_of(const struct instruction *in) {
    u32 bits = in->operation->parameter;
    return (struct shape){field(bits, 0, 6),  field(bits, 6, 7),  field(bits, 13, 5),
                          field(bits, 18, 4), field(bits, 22, 4), field(bits, 26, 4)};
}

// Element `index` of each lane, as a float or an integer.
static void unpack(const struct wave *wave, const row *registers, enum element element, unsigned index,
                   bool is_signed, u32 *values) {
    unsigned per_word = 32 / ELEMENT_BITS(element), place = index % per_word;
    const u32 *words = registers[index / per_word];
    f32 *floats = (f32 *)values;
    if (element == OF_F16 || element == OF_BF16)
        unpack_floats(words, place, element == OF_BF16, floats);
    else if (element == OF_I8 || element == OF_I4)
        EACH_LANE values[lane] = unpack_integer(words[lane], place, 32 / per_word, is_signed);
    else if (element == OF_FP8 || element == OF_BF8)
        EACH_LANE floats[lane] =
            from_small_float(small_format(wave, element == OF_BF8), words[lane] >> 8 * place);
    else
        EACH_LANE values[lane] = words[lane] & (element == OF_XF32 ? 0xffffe000 : UINT32_MAX);
}

typedef u32 word_tile[MAX_LANES] __attribute__((aligned(128)));

static void read_words(const struct wave *wave, const struct operand *matrix, enum element element,
                       unsigned count, bool is_signed, word_tile *values) {
    for (unsigned half = 0; half < wave->size / LANES; half++) {
        for (unsigned i = 0; i < count; i++) {
            u32 *part = values[i] + half * LANES;
            if (matrix->kind == VGPR)
                unpack(wave, &wave->registers[half][matrix->index], element, i, is_signed, part);
            else
                EACH_LANE part[lane] = scalar32(wave, matrix);
        }
    }
}

// WMMA negates the even and the odd elements of A and B apart. For C, the second bit takes the magnitude.
static void apply_signs(const struct operand *matrix, bool is_sums, unsigned count, word_tile *values) {
    for (unsigned i = 0; i < count && (matrix->negate || matrix->negate_second); i++) {
        bool negate = i % 2 && !is_sums ? matrix->negate_second : matrix->negate;
        u32 cleared = is_sums && matrix->negate_second ? SIGN32 : 0;
        EACH_LANE values[i][lane] = (values[i][lane] & ~cleared) ^ SIGN32 * negate;
    }
}

// Where a row of the sums begins.
struct place {
    unsigned element, lane;
};

INLINE struct place row_place(unsigned lanes, unsigned height, unsigned size, unsigned block, unsigned i) {
    unsigned runs = lanes / size, groups = size / (height * runs);
    return (struct place){i % height + height * (i / (height * runs) + groups * block),
                          size * (i / height % runs)};
}

// `height` is the number of consecutive rows in a lane. The 16 blocks of 4 by 4 lie side by side.
#define MULTIPLY(type, multiply_add)                                                                         \
    typedef type type##_tile[MAX_LANES];                                                                     \
    INLINE void multiply_large_##type(struct shape shape, unsigned lanes, unsigned height, unsigned size,    \
                                      const type##_tile *a, const type##_tile *b,                            \
                                      type##_tile *restrict sums) {                                          \
        unsigned per_lane = size * shape.depth * shape.blocks / lanes;                                       \
        for (unsigned block = 0; block < shape.blocks; block++) {                                            \
            for (unsigned i = 0; i < size; i++) {                                                            \
                struct place place = row_place(lanes, height, size, block, i);                               \
                type *line = &sums[place.element][place.lane];                                               \
                for (unsigned run = size * block; run < lanes; run += size * shape.blocks)                   \
                    for (unsigned k = 0; k < per_lane; k++)                                                  \
                        for (unsigned j = 0; j < size; j++)                                                  \
                            line[j] = multiply_add(a[k][run + i], b[k][run + j], line[j]);                   \
            }                                                                                                \
        }                                                                                                    \
    }                                                                                                        \
    INLINE void multiply_small_##type(struct shape shape, const type##_tile *a, const type##_tile *b,        \
                                      type##_tile *restrict sums) {                                          \
        for (unsigned k = 0; k < shape.depth; k++)                                                           \
            for (unsigned i = 0; i < 4; i++)                                                                 \
                for (unsigned first = 0; first < MAX_LANES; first += 4)                                      \
                    for (unsigned j = first; j < first + 4; j++)                                             \
                        sums[i][j] = multiply_add(a[k][first + i], b[k][j], sums[i][j]);                     \
    }                                                                                                        \
    static void multiply_##type(const struct wave *wave, struct shape shape, const void *a, const void *b,   \
                                void *sums) {                                                                \
        if (shape.size == 4)                                                                                 \
            multiply_small_##type(shape, a, b, sums);                                                        \
        else if (wave->size == LANES)                                                                        \
            multiply_large_##type(shape, LANES, 8, 16, a, b, sums);                                          \
        else                                                                                                 \
            multiply_large_##type(shape, MAX_LANES, sizeof(type) == 8 ? 1 : 4, shape.size, a, b, sums);      \
    }
#define INTEGER_MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
MULTIPLY(f32, fmaf)
MULTIPLY(f64, fma)
MULTIPLY(i32, INTEGER_MULTIPLY_ADD)

static void check_inputs(struct wave *wave, const struct instruction *in) {
    if (in->sources[0].kind != VGPR || in->sources[1].kind != VGPR)
        wave_fault(wave, in, FAULT_INSTRUCTION, in->address, "a matrix must be in vector registers");
}

static void write_sums(struct wave *wave, const struct instruction *in, enum element element, unsigned count,
                       word_tile *sums) {
    if (ELEMENT_BITS(element) == 16) {
        for (unsigned i = 0; i < count; i++) {
            if (element == OF_F16)
                narrow_to_halves(sums[i]);
            else
                EACH_LANE sums[i][lane] = nearest_bf16(BITS_AS(f32, sums[i][lane]));
            EACH_LANE sums[i / 2][lane] = i % 2 ? sums[i / 2][lane] | sums[i][lane] << 16 : sums[i][lane];
        }
        count /= 2;
    }
    for (unsigned half = 0; half < wave->size / LANES; half++)
        for (unsigned i = 0; i < count; i++)
            memcpy(wave->registers[half][in->result.index + i], sums[i] + half * LANES, sizeof(row));
}

HANDLER(multiply_words) {
    check_inputs(wave, in);
    struct shape shape = shape_of(in);
    unsigned inputs = shape.size * shape.depth * shape.blocks / wave->size;
    unsigned count = shape.size * shape.size * shape.blocks / wave->size;
    u32 signs = wave->size == LANES ? in->immediate : 3; // MFMA's integers are always signed
    word_tile a[MAX_INPUTS], b[MAX_INPUTS], sums[MAX_SUMS];
    read_words(wave, &in->sources[0], shape.a, inputs, signs & 1, a);
    read_words(wave, &in->sources[1], shape.b, inputs, signs & 2, b);
    read_words(wave, &in->sources[2], shape.sums, count, true, sums);
    if (shape.sums != OF_I32) {
        apply_signs(&in->sources[0], false, inputs, a);
        apply_signs(&in->sources[1], false, inputs, b);
        apply_signs(&in->sources[2], true, count, sums);
        multiply_f32(wave, shape, a, b, sums);
    } else if (in->clamp) {
        word_tile products[MAX_SUMS] = {};
        multiply_i32(wave, shape, a, b, products);
        for (unsigned i = 0; i < count; i++)
            EACH_LANE sums[i][lane] =
                __builtin_elementwise_add_sat((i32)sums[i][lane], (i32)products[i][lane]);
    } else {
        multiply_i32(wave, shape, a, b, sums);
    }
    write_sums(wave, in, shape.sums, count, sums);
}

static void read_doubles(const struct wave *wave, const struct operand *matrix, unsigned count,
                         u64 (*values)[MAX_LANES]) {
    for (unsigned i = 0; i < count; i++) {
        for (unsigned lane = 0; lane < MAX_LANES; lane++) {
            const row *pair = &wave->registers[lane / LANES][matrix->index + 2 * i];
            values[i][lane] = matrix->kind == VGPR ? pair[0][lane % LANES] | (u64)pair[1][lane % LANES] << 32
                                                   : scalar64(wave, matrix);
        }
    }
}

HANDLER(multiply_doubles) {
    check_inputs(wave, in);
    u64 a[1][MAX_LANES], b[1][MAX_LANES], sums[4][MAX_LANES];
    read_doubles(wave, &in->sources[0], COUNT(a), a);
    read_doubles(wave, &in->sources[1], COUNT(b), b);
    read_doubles(wave, &in->sources[2], COUNT(sums), sums);
    multiply_f64(wave, shape_of(in), a, b, sums);
    for (unsigned i = 0; i < 2 * COUNT(sums); i++)
        for (unsigned lane = 0; lane < MAX_LANES; lane++)
            wave->registers[lane / LANES][in->result.index + i][lane % LANES] =
                sums[i / 2][lane] >> 32 * (i % 2);
}

#define REGISTERS(bits)                                                                                      \
    ((bits) == 32    ? B32                                                                                   \
     : (bits) == 64  ? B64                                                                                   \
     : (bits) == 128 ? B128                                                                                  \
     : (bits) == 256 ? B256                                                                                  \
     : (bits) == 512 ? B512                                                                                  \
                     : B1024)
#define TILES(name, lanes, size, depth, blocks, a, b, sums)                                                  \
    {name,                                                                                                   \
     sums == OF_F64 ? multiply_doubles : multiply_words,                                                     \
     REGISTERS(size * size * blocks / lanes * ELEMENT_BITS(sums)),                                           \
     {REGISTERS(size * depth * blocks / lanes * ELEMENT_BITS(a)),                                            \
      REGISTERS(size * depth * blocks / lanes * ELEMENT_BITS(b)),                                            \
      REGISTERS(size * size * blocks / lanes * ELEMENT_BITS(sums))},                                         \
     WHOLE_WAVE | MATRIX,                                                                                    \
     SHAPE(size, depth, blocks, a, b, sums)}

// These are named as on CDNA3.
#define MFMA(kind, size, depth, suffix, blocks, a, b, sums)                                                  \
    TILES("v_mfma_" kind "_" #size "x" #size "x" #depth "_" suffix, 64, size, depth, blocks, a, b, sums)
#define MFMA_BLOCKS(kind, depth, suffix, input, sums)                                                        \
    MFMA(kind, 32, depth, "2b_" suffix, 2, input, input, sums),                                              \
        MFMA(kind, 16, depth, "4b_" suffix, 4, input, input, sums),                                          \
        MFMA(kind, 4, depth, "16b_" suffix, 16, input, input, sums)
#define MFMA_WHOLE(kind, depth_32, depth_16, suffix, a, b, sums)                                             \
    MFMA(kind, 32, depth_32, suffix, 1, a, b, sums), MFMA(kind, 16, depth_16, suffix, 1, a, b, sums)
#define WMMA(kind, depth, suffix, a, b, sums)                                                                \
    TILES("rdna4_wmma_" kind "_16x16x" #depth "_" suffix, 32, 16, depth, 1, a, b, sums)

const struct operation VARIANT(tile_operations)[] = {
    MFMA_BLOCKS("f32", 1, "f32", OF_F32, OF_F32),
    MFMA_BLOCKS("f32", 4, "f16", OF_F16, OF_F32),
    MFMA_BLOCKS("f32", 2, "bf16", OF_BF16, OF_F32),
    MFMA_BLOCKS("f32", 4, "bf16", OF_BF16, OF_F32),
    MFMA_BLOCKS("i32", 4, "i8", OF_I8, OF_I32),
    MFMA_WHOLE("f32", 2, 4, "f32", OF_F32, OF_F32, OF_F32),
    MFMA_WHOLE("f32", 4, 8, "xf32", OF_XF32, OF_XF32, OF_F32),
    MFMA_WHOLE("f32", 8, 16, "f16", OF_F16, OF_F16, OF_F32),
    MFMA_WHOLE("f32", 16, 32, "f16", OF_F16, OF_F16, OF_F32),
    MFMA_WHOLE("f32", 4, 8, "bf16", OF_BF16, OF_BF16, OF_F32),
    MFMA_WHOLE("f32", 8, 16, "bf16", OF_BF16, OF_BF16, OF_F32),
    MFMA_WHOLE("f32", 16, 32, "bf16", OF_BF16, OF_BF16, OF_F32),
    MFMA_WHOLE("i32", 8, 16, "i8", OF_I8, OF_I8, OF_I32),
    MFMA_WHOLE("i32", 16, 32, "i8", OF_I8, OF_I8, OF_I32),
    MFMA_WHOLE("i32", 32, 64, "i8", OF_I8, OF_I8, OF_I32),
    MFMA_WHOLE("f32", 16, 32, "fp8_fp8", OF_FP8, OF_FP8, OF_F32),
    MFMA_WHOLE("f32", 16, 32, "fp8_bf8", OF_FP8, OF_BF8, OF_F32),
    MFMA_WHOLE("f32", 16, 32, "bf8_fp8", OF_BF8, OF_FP8, OF_F32),
    MFMA_WHOLE("f32", 16, 32, "bf8_bf8", OF_BF8, OF_BF8, OF_F32),
    MFMA("f64", 16, 4, "f64", 1, OF_F64, OF_F64, OF_F64),

    WMMA("f32", 16, "f16", OF_F16, OF_F16, OF_F32),
    WMMA("f32", 16, "bf16", OF_BF16, OF_BF16, OF_F32),
    WMMA("f16", 16, "f16", OF_F16, OF_F16, OF_F16),
    WMMA("bf16", 16, "bf16", OF_BF16, OF_BF16, OF_BF16),
    WMMA("i32", 16, "iu8", OF_I8, OF_I8, OF_I32),
    WMMA("i32", 16, "iu4", OF_I4, OF_I4, OF_I32),
    WMMA("i32", 32, "iu4", OF_I4, OF_I4, OF_I32),
    WMMA("f32", 16, "fp8_fp8", OF_FP8, OF_FP8, OF_F32),
    WMMA("f32", 16, "fp8_bf8", OF_FP8, OF_BF8, OF_F32),
    WMMA("f32", 16, "bf8_fp8", OF_BF8, OF_FP8, OF_F32),
    WMMA("f32", 16, "bf8_bf8", OF_BF8, OF_BF8, OF_F32),
    {},
};
