#include "scalar.h"

#include "gpu.h"

static double half_to_double(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? __builtin_nan("") : __builtin_inf())
                  : exponent     ? (1024 + fraction) * 0x1p-25 * (1 << exponent)
                                 : fraction * 0x1p-24;
    return bits >> 15 ? -size : size;
}

static double real_at(const void *pointer, int type) {
    union {
        float single;
        double twice;
        int32_t integer;
        uint16_t half;
        int8_t byte;
    } value;
    memcpy(&value, pointer, facts_of(type).size);
    switch (type) {
    case R_16F: return half_to_double(value.half);
    case R_16BF: value.integer = (uint32_t)value.half << 16; return value.single;
    case R_32F: return value.single;
    case R_32I: return value.integer;
    case R_8I: return value.byte;
    default: return value.twice;
    }
}

struct scalar scalar_at(const void *pointer, int type, int pointer_mode) {
    if (pointer_mode != POINTER_MODE_HOST)
        return (struct scalar){.pointer = pointer, .type = type};
    int part = facts_of(type).real;
    double imaginary = is_complex(type) ? real_at((const char *)pointer + facts_of(part).size, part) : 0;
    return (struct scalar){
        .pointer = NULL, .real = real_at(pointer, part), .imaginary = imaginary, .type = type};
}
