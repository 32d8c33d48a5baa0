// Finding, reading and writing the elements of tensors.
#pragma once

#include "../../base/kernels/elementary.h"
#include "arguments.h"

// Takes the lowest digit off a number.
INLINE uint32_t take_digit(uint32_t &number, const divider &size) {
    uint32_t rest = (uint32_t(uint64_t(number) * size.multiplier >> 32) + number) >> size.shift;
    uint32_t digit = number - rest * size.value;
    number = rest;
    return digit;
}

template <class T>
INLINE T read(const operand &from, int64_t offset) {
    if (!from.data)
        return from.factor;
    bool is_mask = !is_single<T> && from.type == R_8I;
    return T(from.factor) *
           (is_mask ? in_global_memory<i8>(from.data)[offset] : load<T>(from.data, from.type, offset));
}

template <class T>
INLINE void write(const operand &to, int64_t offset, T value) {
    if constexpr (!is_single<T>)
        if (to.type == R_8I)
            return write(to, offset, f32(value));
    value *= T(to.factor);
    if (T(to.beta) != 0)
        value += T(to.beta) * load<T>(to.data, to.type, offset);
    store(to.data, to.type, offset, value);
}

// Whether a candidate takes the place of the largest value so far.
template <class T>
INLINE bool exceeds(T candidate, T largest, bool drops_nan) {
    T outcast = drops_nan ? largest : candidate, other = drops_nan ? candidate : largest;
    return candidate > largest || (outcast != outcast && other == other);
}

INLINE int64_t offset_in(const image &of, int n, int c, int d, int h, int w) {
    return n * of.steps[0] + c * of.steps[1] + d * of.steps[2] + h * of.steps[3] + w * of.steps[4];
}

#define IN_BOTH_PRECISIONS(name, Arguments, ...)                                                             \
    KERNEL redwarp_##name##_f32(const Arguments p) {                                                         \
        using T = f32;                                                                                       \
        __VA_ARGS__;                                                                                         \
    }                                                                                                        \
    KERNEL redwarp_##name##_f64(const Arguments p) {                                                         \
        using T = f64;                                                                                       \
        __VA_ARGS__;                                                                                         \
    }
