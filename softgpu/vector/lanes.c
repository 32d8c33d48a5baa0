#include "lanes.h"
#include "tables.h"

#define F32_EXPONENT 0x7f800000u
#define F64_EXPONENT 0x7ff0000000000000ull
#define F16_EXPONENT 0x7c00u
#define F16_SIGN 0x8000u

#if VECTOR_BITS > 128
typedef u16 lane_halfwords __attribute__((ext_vector_type(LANES)));
typedef _Float16 lane_halves __attribute__((ext_vector_type(LANES)));
typedef f32 lane_floats __attribute__((ext_vector_type(LANES)));

INLINE void widen(u32 *values) {
    lane_words words = *(lane_words *)values;
    lane_halves halves = BITS_AS(lane_halves, __builtin_convertvector(words, lane_halfwords));
    lane_words floats = BITS_AS(lane_words, __builtin_convertvector(halves, lane_floats));
    // The host has made signalling NaNs quiet.
    *(lane_words *)values = (words & 0x7e00) == F16_EXPONENT ? floats & ~(1 << 22) : floats;
}

INLINE void narrow(u32 *values) {
    lane_halves halves = __builtin_convertvector(*(lane_floats *)values, lane_halves);
    *(lane_words *)values = __builtin_convertvector(BITS_AS(lane_halfwords, halves), lane_words);
}
#else
static void widen(u32 *values) {
    EACH_LANE {
        u32 half = values[lane], magnitude = half & 0x7fff;
        u32 normal = (magnitude << 13) + (magnitude >= F16_EXPONENT ? 0x70000000 : 0x38000000);
        u32 denormal = BITS_AS(u32, (f32)(i32)magnitude * 0x1p-24f);
        values[lane] = (half & F16_SIGN) << 16 | (magnitude & F16_EXPONENT ? normal : denormal);
    }
}

static u32 narrow_to_half(f32 value) {
    u32 bits = BITS_AS(u32, value), sign = bits >> 16 & F16_SIGN;
    if ((bits & F32_EXPONENT) == F32_EXPONENT)
        return sign | F16_EXPONENT | (isnan(value) ? 0x200 | field(bits, 13, 10) : 0);
    // Scaled so that the f16's last place is 1, the host's rounding to an integer does the work.
    int exponent = MAX((int)field(bits, 23, 8) - 127, -14);
    u32 significand = fabs(rint(ldexp(value, 10 - exponent)));
    u32 magnitude = ((exponent + 14) << 10) + significand;
    if (magnitude < F16_EXPONENT)
        return sign | magnitude;
    volatile f32 overflowed = value * 0x1p127f; // infinity or the largest float, as the mode says
    return sign | (isinf(overflowed) ? F16_EXPONENT : F16_EXPONENT - 1);
}

static void narrow(u32 *values) { EACH_LANE values[lane] = narrow_to_half(BITS_AS(f32, values[lane])); }
#endif

void widen_halves(u32 *values) { widen(values); }

void narrow_to_halves(u32 *values) { narrow(values); }

#define FLUSH_DENORMALS(values, exponent, sign)                                                              \
    EACH_LANE values[lane] &= values[lane] & (exponent) ? ~(sign) | (sign) : (sign)

static void stage_pair(const struct operand *operand, u32 *staging) {
    unsigned first = operand->high ? 16 : 0, second = operand->second_low ? 0 : 16;
    u32 kept = operand->absolute ? 0x7fff7fff : UINT32_MAX;
    u32 flipped = operand->negate * F16_SIGN | operand->negate_second * SIGN32;
    EACH_LANE
    staging[lane] = (((staging[lane] >> first & 0xffff) | staging[lane] >> second << 16) & kept) ^ flipped;
}

const u32 *stage_source(const struct wave *wave, const struct operand *operand, u32 *restrict staging) {
    lane_words *values = (lane_words *)staging;
    *values = operand->kind == VGPR ? *(lane_words *)wave->vgpr[operand->index] : scalar32(wave, operand);
    enum type type = operand->type;
    if (type == B32 || type == F32) {
        if (operand->absolute || operand->negate)
            *values = (*values & ~(operand->absolute * SIGN32)) ^ operand->negate * SIGN32;
        if (type == F32 && (operand->always_flush || !(wave->mode & MODE_KEEP_F32_SOURCES)))
            FLUSH_DENORMALS(staging, F32_EXPONENT, SIGN32);
    } else if (is_16_bit(type)) {
        *values = (*values >> 16 * operand->high & (operand->absolute ? 0x7fff : 0xffff)) ^
                  operand->negate * F16_SIGN;
        if (type == I16)
            EACH_LANE staging[lane] = (i16)staging[lane];
        if (type == F16 && !(wave->mode & MODE_KEEP_OTHER_SOURCES))
            FLUSH_DENORMALS(staging, F16_EXPONENT, F16_SIGN);
        if (type == F16)
            widen(staging);
    } else {
        stage_pair(operand, staging);
    }
    return staging;
}

const u64 *stage_wide_source(const struct wave *wave, const struct operand *operand, u64 *restrict staging) {
    if (operand->kind == VGPR) {
        const row *rows = &wave->vgpr[operand->index];
        EACH_LANE staging[lane] = rows[0][lane] | (u64)rows[1][lane] << 32;
    } else {
        u64 value = scalar64(wave, operand);
        EACH_LANE staging[lane] = value;
    }
    u64 kept = ~(operand->absolute * SIGN64), flipped = operand->negate * SIGN64;
    if (operand->absolute || operand->negate)
        EACH_LANE staging[lane] = (staging[lane] & kept) ^ flipped;
    if (operand->type == F64 && !(wave->mode & MODE_KEEP_OTHER_SOURCES))
        FLUSH_DENORMALS(staging, F64_EXPONENT, SIGN64);
    return staging;
}

// The output modifier counts only outside IEEE mode and with denormals flushed. It leaves no negative zero.
#define MODIFY_FLOATS(type, values, keeps_denormals)                                                         \
    do {                                                                                                     \
        type *floats = (type *)values;                                                                       \
        if (in->output_modifier && !(wave->mode & (MODE_IEEE | keeps_denormals))) {                          \
            type factor = in->output_modifier == 3 ? 0.5 : 2 * in->output_modifier;                          \
            EACH_LANE floats[lane] = floats[lane] * factor + 0;                                              \
        }                                                                                                    \
        if (in->clamp) {                                                                                     \
            bool keeps_nan = !(wave->mode & MODE_DX10_CLAMP);                                                \
            EACH_LANE {                                                                                      \
                type value = floats[lane];                                                                   \
                floats[lane] = value > 1 ? 1 : value > 0 || (keeps_nan && isnan(value)) ? value : 0;         \
            }                                                                                                \
        }                                                                                                    \
    } while (0)

INLINE void finish_halves(const struct wave *wave, const struct instruction *in, u32 *values) {
    MODIFY_FLOATS(f32, values, MODE_KEEP_OTHER_RESULTS);
    f32 *floats = (f32 *)values;
    if (wave->mode & MODE_F16_SATURATES)
        EACH_LANE floats[lane] = isfinite(floats[lane]) ? CLAMP(floats[lane], -65504, 65504) : floats[lane];
    narrow(values);
    if (!(wave->mode & MODE_KEEP_OTHER_RESULTS))
        FLUSH_DENORMALS(values, F16_EXPONENT, F16_SIGN);
}

void stage_result(struct wave *wave, const struct instruction *in, u32 *restrict values) {
    const struct operand *result = &in->result;
    u32 *target = wave->vgpr[result->index];
    if (result->type == F32) {
        MODIFY_FLOATS(f32, values, MODE_KEEP_F32_RESULTS);
        if (result->always_flush || !(wave->mode & MODE_KEEP_F32_RESULTS))
            FLUSH_DENORMALS(values, F32_EXPONENT, SIGN32);
    } else if (is_16_bit(result->type)) {
        if (result->type == F16)
            finish_halves(wave, in, values);
        else if (in->clamp && result->type == U16)
            EACH_LANE values[lane] = MIN(values[lane], UINT16_MAX);
        else if (in->clamp)
            EACH_LANE values[lane] = CLAMP((i32)values[lane], INT16_MIN, INT16_MAX);
        unsigned shift = 16 * result->high;
        u32 kept = result->clears_other_half ? 0 : 0xffff0000 >> shift;
        EACH_LANE values[lane] = (values[lane] & 0xffff) << shift | (target[lane] & kept);
    }
    write_lanes(target, values, active_lanes(wave));
}

void stage_wide_result(struct wave *wave, const struct instruction *in, u64 *values) {
    if (in->result.type == F64) {
        MODIFY_FLOATS(f64, values, MODE_KEEP_OTHER_RESULTS);
        if (!(wave->mode & MODE_KEEP_OTHER_RESULTS))
            FLUSH_DENORMALS(values, F64_EXPONENT, SIGN64);
    }
    row low, high;
    EACH_LANE {
        low[lane] = values[lane];
        high[lane] = values[lane] >> 32;
    }
    write_lanes(wave->vgpr[in->result.index], low, active_lanes(wave));
    write_lanes(wave->vgpr[in->result.index + 1], high, active_lanes(wave));
}

extern const struct operation VARIANT(integer_operations)[], VARIANT(bit_operations)[],
    VARIANT(float_operations)[], VARIANT(division_operations)[], VARIANT(conversion_operations)[],
    VARIANT(comparison_operations)[], VARIANT(dot_operations)[], VARIANT(matrix_operations)[],
    VARIANT(cross_lane_operations)[], VARIANT(memory_operations)[], VARIANT(atomic_operations)[],
    VARIANT(tile_operations)[], VARIANT(small_float_operations)[];

const struct operation *const VARIANT(vector_operations)[] = {
    VARIANT(integer_operations),     VARIANT(bit_operations),
    VARIANT(float_operations),       VARIANT(division_operations),
    VARIANT(conversion_operations),  VARIANT(comparison_operations),
    VARIANT(dot_operations),         VARIANT(matrix_operations),
    VARIANT(cross_lane_operations),  VARIANT(memory_operations),
    VARIANT(atomic_operations),      VARIANT(tile_operations),
    VARIANT(small_float_operations), NULL,
};
