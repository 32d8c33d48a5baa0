// Comparisons. Each one's parameter holds the outcomes for which it is true.
#include "lanes.h"

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8, ORDERED = LESS | EQUAL | GREATER };

#define COMPARE(type)                                                                                        \
    HANDLER(compare_##type) {                                                                                \
        SOURCE(type, a, 0);                                                                                  \
        SOURCE(type, b, 1);                                                                                  \
        row holds;                                                                                           \
        EACH_LANE {                                                                                          \
            u32 outcome = a[lane] < b[lane]    ? LESS                                                        \
                          : a[lane] == b[lane] ? EQUAL                                                       \
                          : a[lane] > b[lane]  ? GREATER                                                     \
                                               : UNORDERED;                                                  \
            holds[lane] = outcome & in->operation->parameter;                                                \
        }                                                                                                    \
        write_mask(wave, in, ballot(holds));                                                                 \
    }
COMPARE(u32)
COMPARE(i32)
COMPARE(f32)
COMPARE(u64)
COMPARE(i64)
COMPARE(f64)

// The second source has a bit for each class: signalling and quiet NaN, then from -infinity up to +infinity.
#define CLASSIFY(name, type, width, fraction_bits)                                                           \
    HANDLER(name) {                                                                                          \
        SOURCE(type, value, 0);                                                                              \
        SOURCE(u32, classes, 1);                                                                             \
        type sign = (type)1 << (width - 1), normal = (type)1 << fraction_bits;                               \
        type infinity = sign - normal;                                                                       \
        row holds;                                                                                           \
        EACH_LANE {                                                                                          \
            type magnitude = value[lane] & (sign - 1);                                                       \
            u32 rank = (magnitude != 0) + (magnitude >= normal) + (magnitude == infinity);                   \
            u32 class = value[lane] & sign ? 5 - rank : 6 + rank;                                            \
            u32 is_quiet = (magnitude & normal / 2) != 0;                                                    \
            holds[lane] = classes[lane] >> (magnitude > infinity ? is_quiet : class) & 1;                    \
        }                                                                                                    \
        write_mask(wave, in, ballot(holds));                                                                 \
    }
CLASSIFY(classify16, u32, 16, 10)
CLASSIFY(classify32, u32, 32, 23)
CLASSIFY(classify64, u64, 64, 52)

#define ROW(name, handler, type, outcomes) {"v_cmp_" name, handler, NONE, {type, type}, WRITES_MASK, outcomes}
#define FLOATS(name, outcomes)                                                                               \
    ROW(name "_f16", compare_f32, F16, outcomes), ROW(name "_f32", compare_f32, F32, outcomes),              \
        ROW(name "_f64", compare_f64, F64, outcomes)
#define INTEGERS(name, outcomes)                                                                             \
    ROW(name "_u16", compare_u32, U16, outcomes), ROW(name "_i16", compare_i32, I16, outcomes),              \
        ROW(name "_u32", compare_u32, B32, outcomes), ROW(name "_i32", compare_i32, B32, outcomes),          \
        ROW(name "_u64", compare_u64, B64, outcomes), ROW(name "_i64", compare_i64, I64, outcomes)
#define NUMBERS(name, outcomes) FLOATS(name, outcomes), INTEGERS(name, outcomes)

const struct operation VARIANT(comparison_operations)[] = {
    NUMBERS("f", 0),
    NUMBERS("lt", LESS),
    NUMBERS("eq", EQUAL),
    NUMBERS("le", LESS | EQUAL),
    NUMBERS("gt", GREATER),
    NUMBERS("ge", GREATER | EQUAL),
    NUMBERS("t", ORDERED | UNORDERED),
    INTEGERS("ne", LESS | GREATER),
    FLOATS("lg", LESS | GREATER),
    FLOATS("o", ORDERED),
    FLOATS("u", UNORDERED),
    FLOATS("nge", UNORDERED | LESS),
    FLOATS("nlg", UNORDERED | EQUAL),
    FLOATS("ngt", UNORDERED | LESS | EQUAL),
    FLOATS("nle", UNORDERED | GREATER),
    FLOATS("neq", UNORDERED | LESS | GREATER),
    FLOATS("nlt", UNORDERED | GREATER | EQUAL),
    {"v_cmp_class_f16", classify16, NONE, {F16_BITS, U16}, WRITES_MASK},
    {"v_cmp_class_f32", classify32, NONE, {B32, B32}, WRITES_MASK},
    {"v_cmp_class_f64", classify64, NONE, {F64_BITS, B32}, WRITES_MASK},
    {},
};
