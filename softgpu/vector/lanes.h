// How vector operations reach their operands. Everything in this folder is compiled once for each width
// of host vector, as plain loops over 32 lanes that the compiler turns into vector code.
#pragma once

#include <math.h>

#include "wave/wave.h"

#define JOIN(name, bits) name##_##bits
#define WITH_BITS(name, bits) JOIN(name, bits)
#define VARIANT(name) WITH_BITS(name, VECTOR_BITS)

#define stage_source VARIANT(stage_source)
#define stage_wide_source VARIANT(stage_wide_source)
#define stage_result VARIANT(stage_result)
#define stage_wide_result VARIANT(stage_wide_result)
#define widen_halves VARIANT(widen_halves)
#define narrow_to_halves VARIANT(narrow_to_halves)

#define EACH_LANE for (unsigned lane = 0; lane < LANES; lane++)
#define EACH_LANE_IN(mask)                                                                                   \
    for (u32 left = (mask), lane; left && (lane = __builtin_ctz(left), true); left &= left - 1)
#define ALL_LANES UINT32_MAX
#define SIGN32 0x80000000u
#define SIGN64 0x8000000000000000ull

typedef u64 wide_row[LANES] __attribute__((aligned(128)));
typedef u32 lane_words __attribute__((ext_vector_type(LANES)));
typedef bool lane_bits __attribute__((ext_vector_type(LANES)));

// These apply modifiers, widen or narrow 16-bit values, and flush denormals.
const u32 *stage_source(const struct wave *wave, const struct operand *operand, u32 *staging);
const u64 *stage_wide_source(const struct wave *wave, const struct operand *operand, u64 *staging);
void stage_result(struct wave *wave, const struct instruction *in, u32 *values);
void stage_wide_result(struct wave *wave, const struct instruction *in, u64 *values);

// Between floats and the f16 in the low half of each word, in place. Narrowing obeys the host's rounding.
void widen_halves(u32 *values);
void narrow_to_halves(u32 *values);

INLINE u32 active_lanes(const struct wave *wave) { return wave->sgpr[wave->exec_index]; }

// A bit for each lane whose flag is not zero.
INLINE u32 ballot(const u32 *flags) {
    return BITS_AS(u32, __builtin_convertvector(*(const lane_words *)flags != 0, lane_bits));
}

INLINE void write_lanes(u32 *target, const u32 *values, u32 mask) {
    lane_words *whole = (lane_words *)target;
    if (VECTOR_BITS < 512 && LIKELY(mask == ALL_LANES))
        *whole = *(const lane_words *)values;
    else
        *whole = BITS_AS(lane_bits, mask) ? *(const lane_words *)values : *whole;
}

INLINE const void *source(const struct wave *wave, const struct operand *operand, size_t size,
                          void *staging) {
    if (size == 8)
        return stage_wide_source(wave, operand, staging);
    if (LIKELY(!(operand->staging & wave->staging)))
        return wave->vgpr[operand->index];
    return stage_source(wave, operand, staging);
}

INLINE void write_result(struct wave *wave, const struct instruction *in, size_t size, void *values) {
    if (size == 8)
        stage_wide_result(wave, in, values);
    else if (LIKELY(!(in->result.staging & wave->staging)))
        write_lanes(wave->vgpr[in->result.index], values, active_lanes(wave));
    else
        stage_result(wave, in, values);
}

INLINE u32 mask_source(const struct wave *wave, const struct operand *operand) {
    return wave->sgpr[operand->index + wave->half] | (u32)(operand->constant >> 32 * wave->half);
}

INLINE void write_mask(struct wave *wave, const struct instruction *in, u32 bits) {
    wave->sgpr[in->mask_result.index + wave->half] = bits & active_lanes(wave);
}

#define LANE_ARRAY(type, name) type name[LANES] __attribute__((aligned(128)))

// Declares `name` as the lanes of the instruction's source at `position`.
#define SOURCE(type, name, position)                                                                         \
    LANE_ARRAY(type, name##_staging);                                                                        \
    const type *name = source(wave, &in->sources[position], sizeof(type), name##_staging)

#define HANDLER(name) static void name(struct wave *wave, const struct instruction *in)

#define COMPUTE(type, bind_sources, expression)                                                              \
    LANE_ARRAY(type, results);                                                                               \
    EACH_LANE {                                                                                              \
        bind_sources;                                                                                        \
        results[lane] = (expression);                                                                        \
    }                                                                                                        \
    write_result(wave, in, sizeof(type), results)

// These define a handler whose result, in each lane, is an expression of the sources a, b and c.
#define LANEWISE1(name, result_type, a_type, expression)                                                     \
    HANDLER(name) {                                                                                          \
        SOURCE(a_type, as, 0);                                                                               \
        COMPUTE(result_type, a_type a = as[lane], expression);                                               \
    }
#define LANEWISE2(name, result_type, a_type, b_type, expression)                                             \
    HANDLER(name) {                                                                                          \
        SOURCE(a_type, as, 0);                                                                               \
        SOURCE(b_type, bs, 1);                                                                               \
        COMPUTE(result_type, a_type a = as[lane]; b_type b = bs[lane], expression);                          \
    }
#define LANEWISE3(name, result_type, a_type, b_type, c_type, expression)                                     \
    HANDLER(name) {                                                                                          \
        SOURCE(a_type, as, 0);                                                                               \
        SOURCE(b_type, bs, 1);                                                                               \
        SOURCE(c_type, cs, 2);                                                                               \
        COMPUTE(result_type, a_type a = as[lane]; b_type b = bs[lane]; c_type c = cs[lane], expression);     \
    }
#define UNARY(name, type, expression) LANEWISE1(name, type, type, expression)
#define BINARY(name, type, expression) LANEWISE2(name, type, type, type, expression)
#define TERNARY(name, type, expression) LANEWISE3(name, type, type, type, type, expression)

// Rows of an operation table whose operands all have one type.
#define ROW1(name, handler, type, ...) {name, handler, type, {type}, __VA_ARGS__}
#define ROW2(name, handler, type, ...) {name, handler, type, {type, type}, __VA_ARGS__}
#define ROW3(name, handler, type, ...) {name, handler, type, {type, type, type}, __VA_ARGS__}

// A float that rounds to f16 just as the double does, in any mode: the dropped bits make its last bit odd.
INLINE f32 round_to_odd(f64 value) {
    u64 bits = BITS_AS(u64, value), dropped = (1ull << 29) - 1;
    return BITS_AS(f64, (bits & ~dropped) | (bits & dropped ? dropped + 1 : 0));
}
